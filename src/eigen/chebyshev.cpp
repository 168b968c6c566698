#include "eigen/chebyshev.hpp"

#include "fields/weighted_sum.hpp"

namespace kdslash {

void ResidualFilter::apply(FermionField& x, const FermionField& r, const std::vector<double>& thetas, Interval damped,
                           int degree, const Cleaning& cleaning) {
  const int sources = a_.sources();
  const std::vector<double> sizes = norms(r, sources);
  // Sources of norm 1 keep y within the range of a float, and the result is divided by T_d to keep its norm near 1.
  PerSource down(sources), of_x(sources, 1), of_y(sources);
  std::vector<std::complex<double>> table(std::size_t{4} * sources * degree);  // [step, term, source]
  for (int i = 0; i < sources; ++i) {
    if (sizes[i] == 0) continue;
    const double t = damped.t(thetas[i]);
    double chebyshev = t;
    double before = 1;
    for (int step = 1; step < degree; ++step) {
      const std::array terms = {-2 / damped.half_width(), 2 * damped.t(0), step > 1 ? -1.0 : 0, 2 * chebyshev};
      for (int j = 0; j < 4; ++j) table[(std::size_t{4} * step + j) * sources + i] = terms[j];
      before = std::exchange(chebyshev, 2 * t * chebyshev - before);
    }
    down[i] = 1 / sizes[i];
    of_x[i] = chebyshev / std::max(chebyshev, 1.0);
    of_y[i] = -sizes[i] / (damped.half_width() * std::max(chebyshev, 1.0));
  }
  const auto factors = to_device_factors(table);
  combine(r_, down, r, {0}, r);
  axpby(1, r_, 0, y_);
  for (int step = 1; step < degree; ++step) {
    a_.apply(product_, y_, Dagger::No);
    weighted_sum(last_, std::array{product_, y_, last_, r_}, factors.data() + std::size_t{4} * sources * step, sources);
    std::swap(y_, last_);
    if (step % cleaning.period != 0) continue;
    cleaning.clean(y_);
    cleaning.clean(last_);
  }
  combine(x, of_x, x, of_y, y_);
}

}  // namespace kdslash
