#include "eigen/subspace.hpp"

#include "core/message.hpp"

namespace kdslash {

Subspace::Subspace(const LinearOperator& a, int size) : a_(a) {
  constexpr std::uint64_t first_seed = std::uint64_t{1} << 40U;  // far from those that users choose for sources
  vectors = make_vectors(size, x_, width_);
  for (int i = 0; i < size; ++i) fill_random(vectors[i], first_seed + i);
}

std::span<FermionField> Subspace::block(int first) {
  return std::span(vectors).subspan(first, std::min(width_, size() - first));
}

std::vector<double> Subspace::load_residuals(int first) {
  std::vector<double> thetas(width_);
  for (int i = 0; i < width_; ++i) thetas[i] = values[std::min(first + i, size() - 1)];
  join_sources(x_, width_, block(first));
  a_.apply(r_, x_, Dagger::No);
  combine(r_, {1}, r_, mapped(thetas, [](double theta) { return std::complex(-theta); }), x_);
  return thetas;
}

DenseMatrix Subspace::projected(bool with_a) {
  DenseMatrix matrix(size(), size());
  for (int first = 0; first < size(); first += width_) {
    std::span<FermionField> right = block(first);
    if (with_a) {
      join_sources(x_, width_, right);
      a_.apply(r_, x_, Dagger::No);
      right = std::span(spare_).first(right.size());
      split_sources(right, r_, width_);
    }
    const DenseMatrix part = overlaps(VectorSet(vectors).first(first + right.size()), right);
    for (int k = 0; k < part.columns; ++k) {
      for (int j = 0; j < part.rows; ++j) matrix(j, first + k) = part(j, k);
    }
  }
  return matrix;
}

// The Ritz pairs solve (V† A V) q = θ (V† V) q, which takes one rotation of V where orthonormalising first takes two.
bool Subspace::rayleigh_ritz() {
  MPI_Comm comm = x_.lattice().comm();
  DenseMatrix gram = projected(false);
  std::vector<double> sizes = eigenvalues_of(comm, gram);
  // Only if the vectors have become nearly dependent are they whitened first. That blows a lost direction's rounding
  // noise up into a new vector.
  for (int tries = 0; tries < 4 && !(sizes.front() > 1e-10 * sizes.back()); ++tries) {
    auto [squares, axes] = eigensystem_of(comm, gram);
    for (int k = 0; k < size(); ++k) {
      for (int j = 0; j < size(); ++j) axes(j, k) /= std::sqrt(std::max(squares[k], 1e-15 * squares.back()));
    }
    multiply(vectors, Update::Replace, vectors, axes);
    gram = projected(false);
    sizes = eigenvalues_of(comm, gram);
  }
  const Eigensystem ritz = eigensystem_of(comm, projected(true), gram);
  multiply(vectors, Update::Replace, vectors, ritz.vectors);
  values = ritz.values;
  residuals.clear();
  for (int first = 0; first < size(); first += width_) {
    load_residuals(first);
    std::ranges::copy(norms(r_, width_), std::back_inserter(residuals));
  }
  residuals.resize(size());
  return sizes.front() > 1e-3 * sizes.back();
}

void Subspace::filter(ResidualFilter& filter, int first, Interval damped, int degree, int locked, int period) {
  const std::vector<double> thetas = load_residuals(first);
  PerSource moves(width_);
  for (int i = 0; i < width_; ++i) moves[i] = first + i >= locked ? 1 : 0;
  if (first < locked) scale(r_, moves);
  const auto project_out_locked = [&](FermionField& y) {
    if (locked == 0) return;
    const VectorSet low = VectorSet(vectors).first(locked);
    split_sources(spare_, y, width_);
    DenseMatrix minus = overlaps(low, spare_);
    for (std::complex<double>& element : minus.elements) element = -element;
    multiply(spare_, Update::Add, low, minus);
    join_sources(y, width_, spare_);
  };
  filter.apply(x_, r_, thetas, damped, degree, {period, project_out_locked});
  split_sources(block(first), x_, width_);
}

}  // namespace kdslash
