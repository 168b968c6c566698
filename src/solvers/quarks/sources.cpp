#include "quarks/sources.hpp"

#include <algorithm>

#include "algebra/spinor.hpp"
#include "core/misuse.hpp"
#include "fields/range.hpp"
#include "fields/site_access.hpp"
#include "gauge/stored_signs.hpp"
#include "halo/link_halo.hpp"
#include "kdslash/plan.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {
namespace {

void place(const View<Link*>& colours, const Box& box, const QuarkSource& source, int axis) {
  const Point at = to_point(source.at);
  const bool wall = source.kind == SourceKind::Wall;
  Kokkos::parallel_for(
      "kdslash::source::place", Range(0, static_cast<std::int64_t>(colours.size())), KOKKOS_LAMBDA(std::int64_t site) {
        const Point p = box.point(site) + box.origin;
        const bool here = wall ? p[axis] == at[axis] : p.x == at.x && p.y == at.y && p.z == at.z && p.t == at.t;
        colours(site) = unit_link(here ? 1 : 0);
      });
}

// The colours take the first slot of a gauge field, whose halo then serves them.
void smear(const View<Link*>& colours, const GaugeField& gauge, const QuarkSource& source) {
  const Lattice& lattice = gauge.lattice();
  const Box box(lattice);
  const LinkHalo links(gauge, 1);
  const GaugeField carrier(lattice);
  const LinkView slots = carrier.data().links;
  const std::int64_t slice = lattice.local_volume() / box.extents.t;
  const int t = source.at[3] - box.origin.t;
  const Range sites = t >= 0 && t < box.extents.t ? Range(t * slice, (t + 1) * slice) : Range(0, 0);
  const double weight = source.weight;
  for (int step = 0; step < source.steps; ++step) {
    Kokkos::parallel_for(
        "kdslash::source::keep", sites, KOKKOS_LAMBDA(std::int64_t site) { slots(0, site) = colours(site); });
    const LinkHalo before(carrier, 1);
    Kokkos::parallel_for(
        "kdslash::source::smear", sites, KOKKOS_LAMBDA(std::int64_t site) {
          const Point p = box.point(site);
          Link sum = {times(1 - 6 * weight, before(p, 0))};
          KDSLASH_ROLLED
          for (int leg = 0; leg < 6; ++leg) add(sum, weight, links.along(p, leg) * before(LinkHalo::moved(p, leg), 0));
          colours(site) = sum;
        });
  }
}

template <int count>
void fill_components(const FermionField& field, const View<Link*>& colours, int first) {
  const SiteAccess<count> to(field);
  const Point extents = to_point(field.lattice().local());
  for_each_site(
      "kdslash::source::fill", field, field.shape().slices, KOKKOS_LAMBDA(const Point& p, int slice) {
        const Link& matrix = colours(natural_index(p, extents));
        const int component = first + slice;
        Vector<double, count> value;
        KDSLASH_UNROLL
        for (int i = 0; i < count; ++i)
          value[i] = i / 3 == component / 3 ? matrix(i % 3, component % 3) : Complex<double>{};
        to.store(p, slice, change_basis(value));
      });
}

}  // namespace

void check_source(const Extents& global, const QuarkSource& source) {
  for (int axis = 0; axis < 4; ++axis) {
    if (source.at.at(axis) >= 0 && source.at.at(axis) < global.at(axis)) continue;
    throw BadSetting(concat("`source-at` has ", "xyzt"[axis], " = ", source.at.at(axis), ", but on lattice ",
                            to_string(global), " it must be from 0 to ", global.at(axis) - 1));
  }
  check_values(source);
  if (source.kind != SourceKind::Shell &&
      (source.weight != QuarkSource().weight || source.steps != QuarkSource().steps))
    throw BadSetting("`source-weight` and `source-steps` are for `source` shell");
  // The Laplacian's eigenvalues lie between -12 and 0.
  const double growth = std::max(1.0, std::abs(1 - 12 * source.weight));
  if (source.kind == SourceKind::Shell && source.steps * std::log10(growth) > 100)
    throw BadSetting(concat("`source-weight` ", source.weight, " with `source-steps` ", source.steps,
                            " may grow the source past 1e100; a weight from 0 to 1/6 never grows it"));
}

SourceColours::SourceColours(const GaugeField& gauge, const QuarkSource& source, int axis) : lattice_(gauge.lattice()) {
  check_source(lattice_.global(), source);
  if (axis < 0 || axis > 3) throw Error(concat("axis is ", axis, ", but must be from 0 to 3"));
  require_memory(lattice_.comm(), sizeof(Link) * static_cast<double>(lattice_.local_volume()), "the source");
  colours_ = View<Link*>(uninitialised("kdslash::source"), lattice_.local_volume());
  place(colours_, Box(lattice_), source, axis);
  if (source.kind == SourceKind::Shell)
    smear(colours_, without_staggered_phases(gauge, "the links of a shell source"), source);
}

void SourceColours::fill(FermionField& field, int first) const {
  require_same_lattice(field.lattice(), lattice_);
  const FieldShape shape = quark_shape(field.shape());
  if (first < 0 || first > shape.numbers_per_slice() - shape.slices)
    throw Error(
        concat(shape.slices, " components from ", first, " on are not among the source's ", shape.numbers_per_slice()));
  (shape.spins == 4 ? fill_components<12> : fill_components<3>)(field, colours_, first);
}

void fill_source(FermionField& field, const GaugeField& gauge, const QuarkSource& source, int first, int axis) {
  SourceColours(gauge, source, axis).fill(field, first);
}

void warn_of_open_boundary(const GaugeField& gauge, const Action& action, const Coordinates& source) {
  const GaugeField hopping = describe(action).stencil.given_links.value_or(gauge);
  for (int axis = 0; axis < 4; ++axis) {
    std::vector<Coordinates> sites(2, source);
    const int extent = gauge.lattice().global().at(axis);
    sites[1].at(axis) = (source.at(axis) + extent - 1) % extent;
    const auto links = hopping.gather(sites);
    const auto is_zero = [&](int site) {
      return std::ranges::count(std::span(links).subspan(36 * site + 9 * axis, 9), 0.0) == 9;
    };
    if (is_zero(0) || is_zero(1))
      warn(gauge.lattice().comm(),
           concat("the source lies on an open boundary in ", "xyzt"[axis], ": a link beside it is zero"));
  }
}

}  // namespace kdslash
