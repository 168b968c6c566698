#include "gauge/stored_signs.hpp"

#include <algorithm>
#include <bit>

#include "core/misuse.hpp"
#include "fields/gauge_data.hpp"

namespace kdslash {
namespace {

// A sign (-1)^(sum of some coordinates) is named by a mask of those coordinates, with bit 0 for x and bit 3 for t.
constexpr std::array<unsigned, 3> milc_masks = {0b1000, 0b1001, 0b1011};

// The mean of det U / |det U| over the links that any such sign treats alike: those of one axis, on one time slice, and
// at one corner of the 2x2x2 blocks of space. A few blocks of each rank tell as much as all.
struct Directions {
  std::vector<std::complex<double>> means;  // [t, corner, axis]
  double links_per_axis;

  int slices() const { return static_cast<int>(means.size()) / 32; }
  std::complex<double> at(int t, int corner, int mu) const { return means[32 * t + 4 * corner + mu]; }
};

Directions determinant_directions(const GaugeField& gauge) {
  const Lattice& lattice = gauge.lattice();
  const Box box(lattice);
  const Point blocks = {box.extents.x / 2, box.extents.y / 2, box.extents.z / 2, 1};
  const int all = blocks.x * blocks.y * blocks.z;
  const int taken = std::min(all, 16);
  const int total = taken * lattice.ranks() / lattice.grid()[3];
  const LinkView links = gauge.data().links;
  const View<Complex<double>*> means(uninitialised("kdslash::signs::means"), 32 * box.extents.t);
  Kokkos::parallel_for(
      "kdslash::signs::directions", lightweight(Range(0, 32 * box.extents.t)), KOKKOS_LAMBDA(std::int64_t entry) {
        const int i = static_cast<int>(entry);
        const Point corner = {i >> 2 & 1, i >> 3 & 1, i >> 4 & 1, i >> 5};
        Complex<double> sum = {};
        for (int k = 0; k < taken; ++k) {
          const Point block = natural_point(k * (all / taken), blocks);
          const Complex<double> det = determinant(links(i & 3, natural_index(block + block + corner, box.extents)));
          const double size = std::sqrt(abs2(det));
          if (size > 0 && size < 1e150) sum.add(1 / (size * total), det);
        }
        means(i) = sum;
      });
  Directions directions = {std::vector<std::complex<double>>(32 * box.global.t), 8.0 * total * box.global.t};
  copy_to_host(reinterpret_cast<double*>(&directions.means[32 * box.origin.t]),
               reinterpret_cast<const double*>(means.data()), 2 * means.size());
  sum_in_place(lattice.comm(), directions.means.data(), 2 * directions.means.size());
  return directions;
}

// The mean direction of one axis's links, each times the sign of `mask`.
std::complex<double> signed_mean(const Directions& directions, int mu, unsigned mask) {
  std::complex<double> sum = 0;
  for (int t = 0; t < directions.slices(); ++t) {
    for (unsigned corner = 0; corner < 8; ++corner) {
      const bool negative = std::popcount(mask & (corner + 8 * (t % 2))) % 2 != 0;
      sum += (negative ? -1.0 : 1.0) * directions.at(t, static_cast<int>(corner), mu);
    }
  }
  return sum / (8.0 * directions.slices());
}

enum class Phases : std::uint8_t { Unknown, None, Milc, Other };

// The t links are left out, as the antiperiodic sign would blur them. Every convention has phases on two spatial axes.
Phases phases_of(const Directions& directions) {
  // n determinants that point anywhere have a mean whose square exceeds 12 / n less than once in 100,000 times.
  const double least = std::max(0.04, 12 / directions.links_per_axis);
  std::array<unsigned, 3> masks = {};
  for (int mu = 0; mu < 3; ++mu) {
    const auto strength = [&](unsigned mask) { return std::norm(signed_mean(directions, mu, mask)); };
    for (unsigned mask = 1; mask < 16; ++mask)
      masks.at(mu) = strength(mask) > strength(masks.at(mu)) ? mask : masks.at(mu);
    if (strength(masks.at(mu)) < least) return Phases::Unknown;
  }
  const auto plain_axes = std::ranges::count(masks, 0U);
  return plain_axes == 3       ? Phases::None
         : plain_axes == 2     ? Phases::Unknown
         : masks == milc_masks ? Phases::Milc
                               : Phases::Other;
}

// For each time slice, whether its t links are negated.
using Negated = std::vector<char>;

// For links without phases. Empty if some slice points neither with the spatial links nor against them.
std::optional<Negated> negated_slices(const Directions& directions) {
  if (phases_of(directions) != Phases::None) return std::nullopt;
  const std::complex<double> usual = signed_mean(directions, 0, 0);
  Negated negated(directions.slices());
  for (int t = 0; t < directions.slices(); ++t) {
    std::complex<double> ratio = 0;
    for (int corner = 0; corner < 8; ++corner) ratio += directions.at(t, corner, 3) / (8.0 * usual);
    negated[t] = std::abs(ratio + 1.0) < 0.5 ? 1 : 0;
    // The links across an open boundary are zero.
    if (negated[t] == 0 && std::abs(ratio - 1.0) >= 0.5 && ratio != 0.0) return std::nullopt;
  }
  // The same factor on every slice is a background field, and no boundary.
  return std::ranges::count(negated, 0) == 0 ? Negated(negated.size()) : negated;
}

bool any(const Negated& negated) { return std::ranges::count(negated, 1) > 0; }

// Multiplies the spatial links by the signs of `masks`, and negates those t links. `to` may be `from`.
void negate(const GaugeField& to, const GaugeField& from, const std::array<unsigned, 3>& masks,
            const Negated& negated) {
  const LinkView target = to.data().links;
  const LinkView source = from.data().links;
  const Box box(to.lattice());
  const PerAxis<unsigned> mask_of = {masks[0], masks[1], masks[2], 0};
  const View<char*> slices = to_device("kdslash::signs::slices", negated.data(), negated.size());
  for_each_link(
      "kdslash::signs::negate", to.lattice(), KOKKOS_LAMBDA(int mu, int site) {
        const Point p = box.point(site) + box.origin;
        int power = mu == 3 ? slices(p.t) : 0;
        for (int axis = 0; axis < 4; ++axis) power += (mask_of[mu] >> axis & 1U) != 0 ? p[axis] : 0;
        target(mu, site) = {times(power % 2 == 0 ? 1.0 : -1.0, source(mu, site))};
      });
}

void refuse_phases(Phases phases, const std::string& what) {
  if (phases == Phases::Milc)
    throw BadSetting(concat(what, " hold MILC's staggered phases, which the operators would apply a second time; ",
                            "`stored-phases` milc takes them out on reading"));
  if (phases == Phases::Other)
    throw BadSetting(concat(what, " hold staggered phases that are not MILC's, the only ones that `stored-phases` ",
                            "takes out; save the links without them"));
}

// A link crosses the boundary from each of a tile's last `length` slices.
Negated declared_slices(int slices, const ReadOptions& options, const std::string& what) {
  if (options.link_length != 1 && options.link_length != 3)
    throw Error(what + " do not show on which slices their antiperiodic sign lies; give link_length: 1 for thin or " +
                "fat links, 3 for long ones");
  const int period = slices / options.tile[3];
  Negated negated(slices);
  for (int t = 0; t < slices; ++t) negated[t] = t % period >= period - *options.link_length ? 1 : 0;
  return negated;
}

}  // namespace

void refuse_staggered_phases(const GaugeField& gauge, const std::string& what) {
  refuse_phases(phases_of(determinant_directions(gauge)), what);
}

BareLinks bare_links(const GaugeField& gauge, const std::string& what) {
  const Directions directions = determinant_directions(gauge);
  refuse_phases(phases_of(directions), what);
  const Negated negated = negated_slices(directions).value_or(Negated());
  if (!any(negated)) return {gauge, false};
  const GaugeField bare(gauge.lattice());
  negate(bare, gauge, {}, negated);
  return {bare, true};
}

bool settle_signs(GaugeField& gauge, const ReadOptions& options, const std::string& what) {
  const StoredPhases declared = checked(options.stored_phases, StoredPhases::MilcIfShown, "StoredPhases");
  const Directions directions = determinant_directions(gauge);
  const Phases found = phases_of(directions);
  const int slices = directions.slices();
  if (declared == StoredPhases::None || found == Phases::Other) refuse_phases(found, what);
  if (declared == StoredPhases::Milc && found == Phases::None)
    throw BadSetting(what + " hold no staggered phases; leave `stored-phases` out");

  if (declared == StoredPhases::None || found == Phases::None) {
    Negated repeats = negated_slices(directions).value_or(Negated(slices));
    std::fill(repeats.end() - slices / options.tile[3], repeats.end(), 0);
    if (any(repeats)) negate(gauge, gauge, {}, repeats);
    return any(repeats);
  }
  // What the determinants show comes first: MILC leaves the sign out for periodic fermions.
  negate(gauge, gauge, milc_masks, Negated(slices));
  const std::optional<Negated> shown = negated_slices(determinant_directions(gauge));
  negate(gauge, gauge, {}, shown ? *shown : declared_slices(slices, options, what));
  return true;
}

}  // namespace kdslash
