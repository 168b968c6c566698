#include "check/expected.hpp"

#include <deque>

#include "check/link_copy.hpp"
#include "check/sample.hpp"
#include "core/message.hpp"
#include "fields/range.hpp"
#include "gauge/stored_signs.hpp"

namespace kdslash {
namespace {

using reference::Vector;

constexpr double infinity = HUGE_VAL;

// How far from its sites a form reads links: two hops and a clover leaf; or two three-link hops and HISQ's
// first pass. Each stout step adds a site.
int reach(const Application& application) {
  return (min_extent(application.action) > 2 ? 7 : 3) + application.stout.steps;
}

// The gauge fields that an action reads. They refer to the copies that this adds, which a deque keeps in their places.
reference::Links copied_links(const GaugeField& gauge, const Application& application, std::deque<LinkCopy>& copies) {
  const LinkUse use = {field_shape(application.action).spins == 1, application.time_boundary};
  const auto copy = [&](const std::optional<GaugeField>& links, int length) {
    return links ? copies.emplace_back(bare_links(*links, length, use, "the links")).field() : nullptr;
  };
  const auto* improved = std::get_if<ImprovedStaggered>(&application.action);
  if (improved == nullptr) return {.thin = copy(gauge, 1)};
  return {.thin = improved->fat_links && improved->long_links ? nullptr : copy(gauge, 1),
          .fat_links = copy(improved->fat_links, 1),
          .long_links = copy(improved->long_links, 3)};
}

reference::Field random_field(const Extents& extents, FieldShape shape, std::uint64_t seed) {
  return [=](const Coordinates& x) {
    const std::int64_t site = reference::site_index(extents, x);
    Vector values;
    values.reserve(static_cast<std::size_t>(shape.slices) * shape.numbers_per_slice());
    for (int slice = 0; slice < shape.slices; ++slice) {
      for (int i = 0; i < shape.numbers_per_slice(); ++i) values.push_back(random_component(seed, site, slice, i));
    }
    return values;
  };
}

}  // namespace

Expected::Expected(const GaugeField& gauge, const Application& application, std::uint64_t seed, Coverage coverage,
                   Sites sites)
    : local_(gauge.lattice().local()),
      origin_(gauge.lattice().origin()),
      shape_(field_shape(application.action, application.rhs)),
      sites_(coverage == Coverage::Whole ? all_local_sites(local_, sites) : sample_sites(local_, sites, seed)) {
  const Extents& extents = gauge.lattice().global();
  std::deque<LinkCopy> copies;
  const reference::Links links = copied_links(gauge, application, copies);
  const auto evaluate = [&] {
    const auto result = reference::evaluate(extents, application, links, random_field(extents, shape_, seed));
    values_.clear();
    for (const std::int64_t number : sites_) {
      const Vector site = result(gauge.lattice().global_coordinates(number));
      values_.insert(values_.end(), site.begin(), site.end());
    }
  };
  if (coverage == Coverage::Sample) evaluate();  // only to learn which links it reads
  for (LinkCopy& copy : copies) {
    if (coverage == Coverage::Whole) copy.want_surroundings(reach(application));
    copy.fetch();
  }
  evaluate();
}

double Expected::whole_memory(const Geometry& geometry, const Application& application, std::int64_t count) {
  // While one is made, the reference keeps up to four gauge fields or the clover term, one for each stout step, and the
  // inputs of its hops.
  Extents near = geometry.local();
  for (int axis = 0; axis < 4; ++axis)
    near[axis] = std::min(near[axis] + 2 * reach(application), geometry.global[axis]);
  const FieldShape shape = field_shape(application.action, application.rhs);
  const double site = sizeof(reference::Complex) * static_cast<double>(shape.slices * shape.numbers_per_slice()) + 64;
  return static_cast<double>(volume(near)) * (750 * (5 + application.stout.steps) + 3 * site) +
         static_cast<double>(volume(geometry.local()) * (count + 2)) * site;
}

Verdict Expected::judge(const FermionField& result, double tolerance) const {
  const Lattice& lattice = result.lattice();
  if (result.shape() != shape_) throw Error("the result has other spins or slices than the reference");
  if (lattice.local() != local_ || lattice.origin() != origin_)
    throw Error("the result lies on another grid of ranks than the reference");
  const std::int64_t numbers = shape_.numbers_per_slice();
  double difference = std::isfinite(largest_local_real(result)) ? 0 : infinity;
  double magnitude = 0;
  for (int slice = 0; slice < shape_.slices; ++slice) {
    const Vector found =
        read_sites(sites_, numbers, [&](std::int64_t first, Vector& run) { result.read(slice, first, run); });
    for (std::int64_t i = 0; i < std::ssize(found); ++i) {
      const auto expected = values_[(i / numbers * shape_.slices + slice) * numbers + i % numbers];
      const double square = std::norm(found[i] - expected);
      difference = std::max(difference, std::isfinite(square) ? square : infinity);
      magnitude = std::max(magnitude, std::norm(expected));
    }
  }
  magnitude = all_reduce(lattice.comm(), magnitude, MPI_MAX);
  const double own = difference == 0 || difference == infinity ? difference : std::sqrt(difference / magnitude);
  return {.error = all_reduce(lattice.comm(), own, MPI_MAX),
          .tolerance = tolerance,
          .sites_checked = std::ssize(sites_),
          .failed_ranks = ranks_where(lattice.comm(), !(own <= tolerance))};
}

}  // namespace kdslash
