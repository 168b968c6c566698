// Stout smearing.
#include <algorithm>

#include "gauge/staples.hpp"
#include "gauge/stored_signs.hpp"
#include "kdslash/geometry.hpp"
#include "options/parameter.hpp"

namespace kdslash {
namespace {

// For a traceless, anti-Hermitian x. As x³ = t x + d, its series is summed as three coefficients of 1, x and x². Unlike
// their closed form, that divides by nothing that can vanish.
KOKKOS_INLINE_FUNCTION Link exponential(Link x) {
  int halvings = 0;
  for (; dot(x, x).re > 0.5 && halvings < 64; ++halvings) x = {times(0.5, x)};
  const double t = -dot(x, x).re / 2;
  const Complex<double> d = determinant(x);
  Complex<double> f0 = {1, 0}, f1 = {}, f2 = {};
  KDSLASH_UNROLL
  for (int order = 15; order > 0; --order) {
    const Complex<double> constant = 1.0 / order * (f2 * d);
    const Complex<double> linear = 1.0 / order * (f0 + t * f2);
    f2 = 1.0 / order * f1;
    f1 = linear;
    f0 = {1 + constant.re, constant.im};
  }
  Link sum = {times(f2, x * x)};
  add(sum, f1, x);
  add(sum, f0, unit_link());
  KDSLASH_ROLLED
  for (; halvings > 0; --halvings) sum = sum * sum;
  return sum;
}

GaugeField stout_step(const GaugeField& gauge, const StoutSmearing& smearing) {
  const LinkHalo links(gauge, 1);
  const Box box(gauge.lattice());
  GaugeField result(gauge.lattice());
  const LinkView smeared = result.data().links;
  const auto& [x, y, z, t] = smearing.axes;
  const PerAxis<bool> chosen = {x, y, z, t};
  const double rho = smearing.rho;
  for_each_link(
      "kdslash::stout", gauge.lattice(), KOKKOS_LAMBDA(int mu, int site) {
        const Point p = box.point(site);
        Link omega = {};
        KDSLASH_ROLLED
        for (int nu = 0; nu < 4; ++nu) {
          if (nu != mu && chosen[mu] && chosen[nu]) add_staples(omega, rho / 2, links, p, mu, nu, links, mu);
        }
        const Link u = links(p, mu);
        omega = omega * adjoint(u);
        add(omega, -1.0, adjoint(omega));
        add(omega, -1.0 / 3 * (omega(0, 0) + omega(1, 1) + omega(2, 2)), unit_link());
        smeared(mu, site) = exponential(omega) * u;
      });
  return result;
}

}  // namespace

void check_stout(const StoutSmearing& smearing) {
  check_values(smearing);
  const bool asked = smearing.rho != 0 || smearing.steps > 0 || smearing.axes != StoutSmearing().axes;
  if (asked && (smearing.rho == 0 || smearing.steps == 0 || std::ranges::count(smearing.axes, true) < 2))
    throw BadSetting("no link would be smeared: that needs `stout-rho`, `stout-steps` and at least two `stout-axes`");
}

GaugeField stout_smeared(const GaugeField& gauge, const StoutSmearing& smearing) {
  check_stout(smearing);
  if (smearing.steps == 0) return gauge;
  const GaugeField start = without_staggered_phases(gauge, "the links to smear");
  GaugeField smeared = start;
  for (int step = 0; step < smearing.steps; ++step) smeared = stout_step(smeared, smearing);
  return derived_from(start, smeared);
}

}  // namespace kdslash
