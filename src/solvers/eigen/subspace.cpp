#include "eigen/subspace.hpp"

#include "core/message.hpp"

namespace kdslash {

Subspace::Subspace(const LinearOperator& a, int size) : a_(a) { start_again(size); }

void Subspace::start_again(int size) {
  vectors.clear();
  add_random(size);
}

void Subspace::add_random(int size) {
  for (const FermionField& vector : make_vectors(size - this->size(), x_, width_, precision()))
    fill_random(vectors.emplace_back(vector), next_seed_++);
}

void Subspace::keep(int size) {
  vectors.erase(vectors.begin() + size, vectors.end());
  values.resize(size);
  residuals.resize(size);
}

int Subspace::lanczos(ResidualFilter& filter, int block, Interval damped, int degree,
                      const std::function<void()>& progress) {
  // The filter only bounds the high modes, of which the least trace swamps a residual. A short second one damps them.
  constexpr int short_degree = 8;
  const Interval high = {std::lerp(damped.lower, damped.upper, 0.06), damped.upper};
  const std::vector thetas(width_, damped.lower);
  for (int first = 0; first < size(); first += block) {
    progress();
    const std::span<FermionField> next = std::span(vectors).subspan(first, block);
    for (int i = 0; first > 0 && i < block; i += width_) {
      load_residuals(VectorSet(vectors).subspan(first - block + i, width_), thetas);
      filter.apply(x_, r_, thetas, damped, degree);
      find_residuals(thetas);
      filter.apply(x_, r_, thetas, high, short_degree);
      // A trace of the random vector stays, for when the product has nothing new in it.
      copy_vectors({r_, width_}, next.subspan(i, width_));
      axpby(1e-20, r_, 1, x_);
      copy_vectors(next.subspan(i, width_), {x_, width_});
    }
    // One pass leaves them orthogonal only to the rounding of the large parts that it took away.
    for (int pass = 0; pass < 2; ++pass) orthonormalise(next, VectorSet(vectors).first(first));
  }
  return degree + short_degree;
}

std::span<FermionField> Subspace::block(int first) {
  return std::span(vectors).subspan(first, std::min(width_, size() - first));
}

std::vector<double> Subspace::values_from(int first) const {
  std::vector<double> thetas(width_);
  for (int i = 0; i < width_; ++i) thetas[i] = values[std::min(first + i, size() - 1)];
  return thetas;
}

void Subspace::load_residuals(VectorSet some, const std::vector<double>& thetas) {
  copy_vectors({x_, width_}, some);
  find_residuals(thetas);
}

void Subspace::find_residuals(const std::vector<double>& thetas) {
  a_.apply(r_, x_, Dagger::No);
  combine(r_, {{{1}, r_}, {mapped(thetas, [](double theta) { return std::complex(-theta); }), x_}});
}

DenseMatrix Subspace::projected(bool with_a) {
  DenseMatrix matrix(size(), size());
  for (int first = 0; first < size(); first += width_) {
    const int count = static_cast<int>(block(first).size());
    if (with_a) {
      copy_vectors({x_, width_}, block(first));
      a_.apply(r_, x_, Dagger::No);
    }
    const DenseMatrix part =
        overlaps(VectorSet(vectors).first(first + count), with_a ? Vectors(r_, width_, count) : Vectors(block(first)));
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
  // Only if the vectors have become nearly dependent are they whitened first.
  const double least = precision() == Precision::Double ? 1e-10 : 1e-2;
  for (int tries = 0; tries < 4 && !(sizes.front() > least * sizes.back()); ++tries) {
    whiten(vectors, gram);
    gram = projected(false);
    sizes = eigenvalues_of(comm, gram);
  }
  const Eigensystem ritz = eigensystem_of(comm, projected(true), gram);
  multiply(vectors, Update::Replace, vectors, ritz.vectors);
  values = ritz.values;
  residuals.clear();
  for (int first = 0; first < size(); first += width_) {
    load_residuals(block(first), values_from(first));
    std::ranges::copy(norms(r_, width_), std::back_inserter(residuals));
  }
  residuals.resize(size());
  return sizes.front() > 1e-3 * sizes.back();
}

void Subspace::filter(ResidualFilter& filter, int first, Interval damped, int degree, int locked, int period) {
  const std::vector<double> thetas = values_from(first);
  load_residuals(block(first), thetas);
  PerSource moves(width_);
  for (int i = 0; i < width_; ++i) moves[i] = first + i >= locked ? 1 : 0;
  if (first < locked) scale(r_, moves);
  filter.apply(x_, r_, thetas, damped, degree, VectorSet(vectors).first(locked), period);
  copy_vectors(block(first), {x_, width_});
}

}  // namespace kdslash
