// The fat and long links of asqtad and HISQ.
#include "core/message.hpp"
#include "gauge/staples.hpp"
#include "gauge/stored_signs.hpp"
#include "kdslash/action.hpp"
#include "lattice/grid.hpp"

namespace kdslash {

// Longer staples are staples of shorter ones. With S the two staples along an axis, and a, b, c the axes across mu,
//   inner(c) = five U + seven S_c(U)
//   outer(a) = three U + S_b(inner(c)) + S_c(inner(b))
//   fat = link U + the sum of S_a(outer(a)),
// where a Lepage path joins outer(a) for its own sense. That is 60 products a link.
GaugeField fattened(const GaugeField& gauge, const PathWeights& weights) {
  const Lattice& lattice = gauge.lattice();
  const LinkHalo thin(gauge, 2);
  const Box box(lattice);
  const GaugeField inner_field(lattice);
  const GaugeField outer_field(lattice);
  GaugeField result(lattice);
  const LinkView inner = inner_field.data().links;
  const LinkView outer = outer_field.data().links;
  const LinkView fat = result.data().links;
  for (int mu = 0; mu < 4; ++mu) {
    for_each_link(
        "kdslash::fat_links::inner", lattice, KOKKOS_LAMBDA(int c, int site) {
          if (c == mu) return;
          const Point p = box.point(site);
          Link sum = {times(weights.five, thin(p, mu))};
          add_staples(sum, weights.seven, thin, p, mu, c, thin, mu);
          inner(c, site) = sum;
        });
    const LinkHalo inners(inner_field, 1);
    for_each_link(
        "kdslash::fat_links::outer", lattice, KOKKOS_LAMBDA(int a, int site) {
          if (a == mu) return;
          const Point p = box.point(site);
          Link sum = {times(weights.three, thin(p, mu))};
          KDSLASH_ROLLED
          for (int i = 0, b = -1; i < 2; ++i) {
            for (++b; b == mu || b == a;) ++b;
            add_staples(sum, 1, thin, p, mu, b, inners, 6 - mu - a - b);
          }
          outer(a, site) = sum;
        });
    const LinkHalo outers(outer_field, 1);
    Kokkos::parallel_for(
        "kdslash::fat_links::sum", lightweight(Range(0, lattice.local_volume())), KOKKOS_LAMBDA(std::int64_t site) {
          const Point p = box.point(site);
          Link sum = {times(weights.link, thin(p, mu))};
          KDSLASH_ROLLED
          for (int leg = 0; leg < 8; ++leg) {
            if (axis_of(leg) == mu) continue;
            const Point aside = LinkHalo::moved(p, leg);
            Link middle = outers(aside, axis_of(leg));
            if (weights.lepage != 0)
              add(middle, weights.lepage, staple(thin, aside, mu, leg, thin(LinkHalo::moved(aside, leg), mu)));
            add(sum, 1.0, staple(thin, p, mu, leg, middle));
          }
          fat(mu, site) = sum;
        });
  }
  return derived_from(gauge, result);
}

GaugeField lengthened(const GaugeField& gauge, double weight) {
  const LinkHalo thin(gauge, 2);
  const Box box(gauge.lattice());
  GaugeField result(gauge.lattice());
  const LinkView links = result.data().links;
  for_each_link(
      "kdslash::long_links", gauge.lattice(), KOKKOS_LAMBDA(int mu, int site) {
        const Point p = box.point(site);
        links(mu, site) = {times(
            weight, thin(p, mu) * thin(LinkHalo::moved(p, 2 * mu), mu) * thin(LinkHalo::moved(p, 2 * mu, 2), mu))};
      });
  return derived_from(gauge, result);
}

namespace {

// The least singular value that still converges is about 1e-6.
constexpr int max_projection_steps = 38;

// v (v† v)^(-1/2), by Newton and Schulz's iteration. It never forms an inverse, and so loses only the digits that the
// problem does. A small singular value grows by 1.5 a step, so the number of steps, which it returns, measures those.
KOKKOS_INLINE_FUNCTION int make_unitary(Link& v) {
  v = {times(1 / larger(1.0, std::sqrt(dot(v, v).re) / 1.5), v)};
  int steps = 0;
  for (bool last = false; !last && steps <= max_projection_steps; ++steps) {
    Link defect = unit_link();
    add(defect, -1.0, adjoint(v) * v);
    last = dot(defect, defect).re < 1e-17;
    add(v, 0.5, v * defect);
  }
  return steps;
}

// Returns a bound on the error.
double project(const GaugeField& gauge) {
  const LinkView links = gauge.data().links;
  const Box box(gauge.lattice());
  // One maximum finds both the most steps and a link that takes them.
  constexpr double per_step = 0x1p46;
  const double own = max_over(
      "kdslash::hisq::project", links.size(), KOKKOS_LAMBDA(std::int64_t i) {
        Link v = links(i & 3, i >> 2);
        const int steps = make_unitary(v);
        links(i & 3, i >> 2) = v;
        return steps * per_step + static_cast<double>(4 * box.global_site(box.point(i >> 2)) + (i & 3));
      });
  const double worst = all_reduce(gauge.lattice().comm(), own, MPI_MAX);
  const double steps = std::floor(worst / per_step);
  if (steps <= max_projection_steps) return 1e-15 * std::pow(1.5, steps - 6);
  const auto link = static_cast<std::int64_t>(worst - steps * per_step);
  const auto [x, y, z, t] = natural_coordinates(link / 4, gauge.lattice().global());
  throw Error(concat("hisq cannot make the smeared ", "xyzt"[link % 4], " link at site (", x, ", ", y, ", ", z, ", ", t,
                     ") unitary: it is not finite, or singular to within 1e-6"));
}

}  // namespace

GaugeField unitarised(const GaugeField& gauge) {
  GaugeField result(gauge.lattice());
  copy_links(result, gauge);
  result.data().chain.reset();
  project(result);
  return result;
}

StaggeredLinks staggered_links(const GaugeField& gauge, const ImprovedStaggered& action) {
  if (action.fat_links && action.long_links) return {*action.fat_links, *action.long_links};
  const GaugeField thin = without_staggered_phases(gauge, "the links to fatten");
  const double u2 = action.tadpole * action.tadpole;
  const PathWeights weights = {5.0 / 8, 1 / (16 * u2), 1 / (64 * u2 * u2), 1 / (384 * u2 * u2 * u2),
                               -1 / (16 * u2 * u2)};
  return {action.fat_links ? *action.fat_links : fattened(thin, weights),
          action.long_links ? *action.long_links : lengthened(thin, -1 / (24 * u2))};
}

StaggeredLinks staggered_links(const GaugeField& gauge, const Asqtad& action) {
  return staggered_links(gauge, ImprovedStaggered{.tadpole = action.tadpole});
}

StaggeredLinks staggered_links(const GaugeField& gauge, const Hisq& action) {
  const GaugeField thin = without_staggered_phases(gauge, "the links to fatten");
  const GaugeField unitary = fattened(thin, {.link = 1.0 / 8});
  const double error = project(unitary);
  return {fattened(unitary, {.link = 1 + action.naik_epsilon / 8, .lepage = -1.0 / 8}),
          lengthened(unitary, -(1 + action.naik_epsilon) / 24), error};
}

}  // namespace kdslash
