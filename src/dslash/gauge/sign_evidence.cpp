#include "gauge/sign_evidence.hpp"

#include <algorithm>
#include <bit>

#include "core/message.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {
namespace {

// det U / |det U|, or zero if that is not a number.
KDSLASH_INLINE Complex<double> direction_of(const Link& u) {
  const Complex<double> det = determinant(u);
  const double size = std::sqrt(abs2(det));
  return size > 0 && size < 1e150 ? 1 / size * det : Complex<double>{};
}

// The sums over all ranks of some numbers for each time slice, as [global t, number].
std::vector<std::complex<double>> by_global_slice(const Lattice& lattice, const View<Complex<double>*>& local) {
  const std::size_t each = local.size() / lattice.local()[3];
  std::vector<std::complex<double>> sums(each * lattice.global()[3]);
  copy_to_host(reinterpret_cast<double*>(&sums[each * lattice.origin()[3]]),
               reinterpret_cast<const double*>(local.data()), 2 * local.size());
  sum_in_place(lattice.comm(), sums.data(), 2 * sums.size());
  return sums;
}

// The mean direction of the links that any staggered phase treats alike: those of one axis, on one time slice, and at
// one corner of the 2x2x2 blocks of space. A few blocks of each rank tell as much as all.
struct Directions {
  std::vector<std::complex<double>> means;  // [t, corner, axis]
  double links_per_axis;

  // The mean over one axis's links, each times the sign of `mask`.
  std::complex<double> signed_mean(int mu, unsigned mask) const {
    std::complex<double> sum = 0;
    for (unsigned place = 0; place < means.size() / 3; ++place)
      sum += (std::popcount(mask & place) % 2 != 0 ? -3.0 : 3.0) * means[3 * place + mu];
    return sum / static_cast<double>(means.size());
  }
};

Directions spatial_directions(const GaugeField& gauge) {
  const Lattice& lattice = gauge.lattice();
  const Box box(lattice);
  const Point blocks = {box.extents.x / 2, box.extents.y / 2, box.extents.z / 2, 1};
  const int all = blocks.x * blocks.y * blocks.z;
  const int taken = std::min(all, 16);
  const int total = taken * lattice.ranks() / lattice.grid()[3];
  const LinkView links = gauge.data().links;
  const View<Complex<double>*> means(uninitialised("kdslash::signs::means"), 24 * box.extents.t);
  Kokkos::parallel_for(
      "kdslash::signs::directions", lightweight(Range(0, 24 * box.extents.t)), KOKKOS_LAMBDA(std::int64_t entry) {
        const int mu = static_cast<int>(entry % 3), place = static_cast<int>(entry / 3);
        const Point corner = {place & 1, place >> 1 & 1, place >> 2 & 1, place >> 3};
        Complex<double> sum = {};
        for (int k = 0; k < taken; ++k) {
          const Point block = natural_point(k * (all / taken), blocks);
          sum.add(1.0 / total, direction_of(links(mu, natural_index(block + block + corner, box.extents))));
        }
        means(entry) = sum;
      });
  return {by_global_slice(lattice, means), 8.0 * total * box.global.t};
}

// Each slice is summed in so many parts, to give a GPU enough threads.
constexpr int parts = 256;

// For each slice and part, the sum of the steps, and then the number of those that are not zero.
std::vector<std::complex<double>> sum_steps(const GaugeField& gauge) {
  const LinkHalo links(gauge, 1);
  const Box box(gauge.lattice());
  const int sites = box.extents.x * box.extents.y * box.extents.z;
  const View<Complex<double>*> sums(uninitialised("kdslash::signs::steps"), 2 * parts * box.extents.t);
  Kokkos::parallel_for(
      "kdslash::signs::steps", lightweight(Range(0, parts * box.extents.t)), KOKKOS_LAMBDA(std::int64_t entry) {
        const int t = static_cast<int>(entry / parts);
        Complex<double> sum = {}, count = {};
        for (int site = static_cast<int>(entry % parts); site < sites; site += parts) {
          const Point p = box.point(site).with(3, t);
          const Complex<double> step = direction_of(links(p.with(3, t + 1), 3)) * conj(direction_of(links(p, 3)));
          sum = sum + step;
          count.re += abs2(step) > 0 ? 1 : 0;
        }
        sums(2 * entry) = sum;
        sums(2 * entry + 1) = count;
      });
  return by_global_slice(gauge.lattice(), sums);
}

}  // namespace

// Every convention has phases on at least two spatial axes.
ShownPhases shown_phases(const GaugeField& gauge) {
  const Directions directions = spatial_directions(gauge);
  // n determinants that point anywhere have a mean whose square exceeds 12 / n less than once in 100,000 times.
  const double least = std::max(0.04, 12 / directions.links_per_axis);
  int plain = 0, phased = 0, as_milc = 0;
  for (int mu = 0; mu < 3; ++mu) {
    const auto strength = [&](unsigned mask) { return std::norm(directions.signed_mean(mu, mask)); };
    unsigned best = 0;
    // No staggered phase depends on the link's own coordinate, as a sign across that boundary does.
    for (unsigned mask = 1; mask < 16; ++mask)
      best = (mask >> mu & 1U) == 0 && strength(mask) > strength(best) ? mask : best;
    if (strength(best) < least) continue;
    ++(best == 0 ? plain : phased);
    as_milc += best == milc_masks.at(mu) ? 1 : 0;
  }
  if (phased < 2) return plain == 3 ? ShownPhases::None : ShownPhases::Unknown;
  return as_milc == plain + phased ? ShownPhases::Milc : ShownPhases::Other;
}

TimeSteps::TimeSteps(const GaugeField& gauge) {
  const std::vector<std::complex<double>> sums = sum_steps(gauge);
  for (auto part = sums.begin(); part != sums.end();) {
    std::complex<double> sum = 0;
    double count = 0;
    for (int i = 0; i < parts; ++i) {
      sum += *part++;
      count += part++->real();
    }
    // Links that were once in single precision are no more exact than this.
    constexpr double rounding = 1e-6;
    const std::complex<double> mean = sum / std::max(count, 1.0);
    steps_.push_back({mean, count < 2 ? HUGE_VAL : rounding + std::sqrt(std::abs(1 - std::norm(mean)) / (count - 1))});
  }
  std::vector<double> sizes = mapped(steps_, [](const Step& step) { return std::abs(step.mean); });
  std::ranges::sort(sizes);
  usual_size_ = sizes[sizes.size() / 2];
}

// By chance, a step fails either of these two less than once in a million times.
bool TimeSteps::is_real(int t) const { return std::abs(steps_[t].mean.imag()) <= 6 * steps_[t].error; }

bool TimeSteps::could_be(int t, double sign) const {
  return is_real(t) && sign * steps_[t].mean.real() >= usual_size_ / 2 - 4 * steps_[t].error;
}

ShownSign TimeSteps::shown_sign(const Boundary& boundary) const {
  bool absent = true, present = true, all_signs = true;
  for (int t = 0; t < std::ssize(steps_); ++t) {
    absent = absent && could_be(t, 1);
    present = present && could_be(t, boundary.crossed_from(t) == boundary.crossed_from(t + 1) ? 1 : -1);
    all_signs = all_signs && (could_be(t, 1) || could_be(t, -1));
  }
  const bool open = steps_.back().error == HUGE_VAL;
  if (absent) return present && !open ? ShownSign::Unseen : ShownSign::Absent;
  return present ? ShownSign::Present : all_signs ? ShownSign::Misplaced : ShownSign::Twisted;
}

std::optional<int> TimeSteps::shown_length(int period) const {
  const bool as_short = !could_be(period - 2, 1), as_long = period >= 4 && !could_be(period - 4, 1);
  if (as_short == as_long) return std::nullopt;
  return as_short ? 1 : 3;
}

}  // namespace kdslash
