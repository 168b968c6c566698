// The polynomial is a sum of c_k N^k, where N is the part of A that hops. The spectrum of N lies around 0, so the
// coefficients are of order 1; in powers of A they would be large and cancel. And since that spectrum is symmetric
// about the real axis, they are real.
#include "multigrid/smoother.hpp"

#include "blocks/vectors.hpp"

namespace kdslash {
namespace {

// They minimise |v − Σ c_k w_k|, where w_k = N^k A v.
std::vector<double> fit(const LevelSystem& system, int steps) {
  FermionField v = system.sloppy().make_field();
  std::vector<FermionField> w = make_vectors(steps, v, 1, v.precision());
  fill_random(v, 1);
  system.sloppy().apply(w[0], v, Dagger::No);
  for (int k = 1; k < steps; ++k) system.add_hops(w[k], 1, w[k - 1], 0, v);
  // Their sums must be in double. The last column is that of v.
  w.push_back(v);
  const auto pairings = mapped(w, [&](const FermionField& right) { return Pairing{VectorSet(w).first(steps), right}; });
  const std::vector<PerSource> products = inner_products(pairings, 1);
  DenseMatrix normal(steps, steps);
  for (int i = 0; i < steps * steps; ++i) normal.elements[i] = products[i][0].real();
  // At a heavy mass the later powers vanish, so the directions that rounding rules are left out.
  const auto [squares, axes] = eigensystem_of(v.lattice().comm(), normal);
  std::vector<double> coefficients(steps);
  for (int n = 0; n < steps; ++n) {
    if (!(squares[n] > 1e-10 * squares.back())) continue;
    std::complex<double> along = 0;
    for (int k = 0; k < steps; ++k) along += std::conj(axes(k, n)) * products[steps * steps + k][0].real();
    for (int k = 0; k < steps; ++k) coefficients[k] += (along / squares[n] * axes(k, n)).real();
  }
  return coefficients;
}

}  // namespace

Smoother::Smoother(const LevelSystem& system, int steps) : system_(system), coefficients_(fit(system, steps)) {}

// Horner's rule: y ← N y + c_k r, which the operator's own passes form.
void Smoother::improve(FermionField& x, const FermionField& b, const FermionField& product) {
  combine(r_, {{{1}, b}, {{-1}, product}});
  const FermionField* sum = &r_;
  double factor = coefficients_.back();  // which the sum still lacks
  for (auto c = coefficients_.rbegin() + 1; c != coefficients_.rend(); ++c) {
    system_.add_hops(next_, std::exchange(factor, 1), *sum, *c, r_);
    std::swap(y_, next_);
    sum = &y_;
  }
  axpby(factor, *sum, 1, x);
}

}  // namespace kdslash
