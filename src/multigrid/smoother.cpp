// p is a sum of c_k B^k with B = 1 − A. The spectrum of an even-odd system lies around 1, so there the coefficients are
// of order 1. In powers of A they would be large and cancel.
#include "multigrid/smoother.hpp"

#include "core/dense.hpp"

namespace kdslash {
namespace {

// With v_k = B^k v_0, they minimise |v_0 − Σ c_k (v_k − v_k+1)|.
std::vector<std::complex<double>> fit(const LinearOperator& a, int steps) {
  std::vector v = {a.make_field()};
  fill_random(v[0], 1);
  for (int k = 0; k < steps; ++k) {
    v.push_back(a.make_field());
    a.apply(v[k + 1], v[k], Dagger::No);
    axpby(1, v[k], -1, v[k + 1]);
  }
  const std::vector<PerSource> products = inner_products(v, v, 1);
  const auto dot = [&](int j, int k) { return products[j + (steps + 1) * k][0]; };
  DenseMatrix normal(steps, steps);
  for (int i = 0; i < steps * steps; ++i) {
    const int j = i % steps, k = i / steps;
    normal(j, k) = dot(j, k) - dot(j + 1, k) - dot(j, k + 1) + dot(j + 1, k + 1);
  }
  // At a heavy mass the later powers vanish, so the directions that rounding rules are left out.
  const auto [squares, axes] = eigensystem_of(v[0].lattice().comm(), normal);
  std::vector<std::complex<double>> coefficients(steps);
  for (int n = 0; n < steps; ++n) {
    if (!(squares[n] > 1e-10 * squares.back())) continue;
    std::complex<double> along = 0;
    for (int k = 0; k < steps; ++k) along += std::conj(axes(k, n)) * (dot(k, 0) - dot(k + 1, 0));
    for (int k = 0; k < steps; ++k) coefficients[k] += along / squares[n] * axes(k, n);
  }
  return coefficients;
}

}  // namespace

Smoother::Smoother(const LinearOperator& a, int steps) : a_(a), steps_(steps) {
  const std::vector<std::complex<double>> coefficients = fit(a, steps);
  std::vector<std::complex<double>> table = {0, 0, coefficients.back()};
  for (int k = steps - 2; k >= 0; --k) table.insert(table.end(), {1, -1, coefficients[k]});
  factors_ = to_device_factors(table);
}

// Horner's rule: y ← B y + c_k r.
void Smoother::improve(FermionField& x, const FermionField& b, const FermionField& product) {
  combine(r_, {1}, b, {-1}, product);
  for (int step = 0; step < steps_; ++step) {
    if (step > 0) a_.apply(product_, y_, Dagger::No);
    weighted_sum(y_, std::array{y_, product_, r_}, factors_.data() + 3 * step, 1);
  }
  axpby(1, y_, 1, x);
}

}  // namespace kdslash
