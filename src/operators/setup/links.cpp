#include "operators/setup/links.hpp"

#include <iomanip>

#include "core/message.hpp"
#include "fields/range.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {
namespace {

constexpr double max_defect = 1e-5;
constexpr double rounding_defect = 2e-14;

// The largest of each over all links.
struct Extremes {
  double real = 0;
  double unitarity = 0;
  double determinant = 0;

  KDSLASH_INLINE Extremes& operator+=(const Extremes& other) {
    real = larger(real, other.real);
    unitarity = larger(unitarity, other.unitarity);
    determinant = larger(determinant, other.determinant);
    return *this;
  }
};

struct Survey {
  using value_type = Extremes;
  LinkView links;
  double inverse_scale;
  bool defects;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t i, Extremes& worst) const {
    Link u = links(i & 3, i >> 2);
    worst.real = larger(worst.real, largest_real(u));
    if (!defects) return;
    u = {times(inverse_scale, u)};
    worst += {0, unitarity_error(u), determinant_error(u)};
  }
};

// The defects, if wanted, are those of the links divided by `scale`. Collective.
Extremes survey(const GaugeField& gauge, double scale, bool defects) {
  Extremes worst;
  Kokkos::parallel_reduce("kdslash::links::survey", Range(0, 4 * gauge.lattice().local_volume()),
                          Survey{gauge.data().links, 1 / scale, defects}, worst);
  watched(MPI_Allreduce, MPI_IN_PLACE, &worst, 3, MPI_DOUBLE, MPI_MAX, gauge.lattice().comm());
  return worst;
}

double checked_defect(double unitarity, double determinant, const std::string& use, const char* group) {
  const double defect = std::max(unitarity, determinant);
  if (defect <= max_defect) return defect > rounding_defect ? defect : 0;
  throw Error(concat(std::setprecision(2), use, " needs links in ", group, ", but ",
                     unitarity > max_defect ? "some are not unitary: |U U^dagger - 1|"
                                            : "the determinant of some is not 1: |det U - 1|",
                     " reaches ", unitarity > max_defect ? unitarity : determinant, ", and the limit is ", max_defect,
                     "; reconstruct 18 without temporal gauge takes any links"));
}

KOKKOS_INLINE_FUNCTION double phase_angle(const Link& u) {
  const Complex<double> cube = determinant(u);
  return std::atan2(cube.im, cube.re) / 3;
}

// The real number that the first link is a multiple of, if it is one of a unitary matrix; signed as for SU(3).
double common_factor(const GaugeField& gauge) {
  const auto numbers = gauge.gather(std::vector<Coordinates>(1));
  Link u;
  for (int i = 0; i < 9; ++i) u[i] = {numbers[i].real(), numbers[i].imag()};
  const double factor = std::copysign(std::sqrt(dot(u, u).re / 3), determinant(u).re);
  return factor != 0 ? factor : 1;
}

// Fills one parity, and returns the largest error of a link that is packed and expanded again.
template <Precision precision, int reals>
double pack_parity(const PackedLinks& packed, const LinkHalo& halo, const Layout& layout, int length, int parity) {
  using Store = LinkRecords<precision, reals>;
  const Store records(packed.parities.at(parity));
  const double inverse_scale = 1 / packed.scale;
  const int sites = layout.groups * layout.lanes;
  const int unit = packed.unit;
  const bool phased = packed.phased;
  return max_over(
      "kdslash::links::pack", std::int64_t{8} * (unit < 0 ? sites : unit + Store::width),
      KOKKOS_LAMBDA(std::int64_t i) {
        const int index = static_cast<int>(i >> 3);
        const int leg = static_cast<int>(i & 7);
        Link u = unit_link();
        if (index < sites)
          u = halo.along(layout.point(index / layout.lanes, index % layout.lanes, parity), leg, length);
        u = {times(inverse_scale, u)};
        if (phased) {
          const double angle = phase_angle(u);
          u = {times(Complex<double>{std::cos(angle), -std::sin(angle)}, u)};
        }
        const auto exact = compress<reals>(u);
        typename Store::template Value<1> value;
        KDSLASH_UNROLL
        for (int k = 0; k < reals; ++k) value[k] = static_cast<Scalar<precision>>(exact[k]);
        records.template store<1, Reuse::Likely>(index, value, leg);
        return reals == 8 ? distance({convert<double>(expand(Store::rounded(value).value))}, u) : 0.0;
      });
}

template <Precision precision>
Storage pack_phases(const PackedLinks& packed, const LinkHalo& halo, const Layout& layout, int length, int parity) {
  const int sites = packed.phased ? layout.groups * layout.lanes : 0;
  Storage storage = PhaseRecords<precision>::allocate("kdslash::links::phases", std::max(sites, 1));
  const PhaseRecords<precision> records(storage);
  const double inverse_scale = 1 / packed.scale;
  Kokkos::parallel_for(
      "kdslash::links::pack_phases", Range(0, std::int64_t{4} * std::max(sites, int{PhaseRecords<precision>::width})),
      KOKKOS_LAMBDA(std::int64_t i) {
        const int index = static_cast<int>(i >> 2);
        const int axis = static_cast<int>(i & 3);
        typename PhaseRecords<precision>::template Value<1> pair = {};
        KDSLASH_UNROLL
        for (int sense = 0; sense < 2; ++sense) {
          if (index >= sites) continue;
          const Link u =
              halo.along(layout.point(index / layout.lanes, index % layout.lanes, parity), 2 * axis + sense, length);
          pair[sense] = static_cast<Scalar<precision>>(std::tan(phase_angle({times(inverse_scale, u)}) / 2));
        }
        records.template store<1, Reuse::Likely>(index, pair, axis);
      });
  return storage;
}

// Keeps any storage that `packed` has.
template <Precision precision, int reals>
double fill(PackedLinks& packed, const GaugeField& gauge, const Layout& layout, const LinkFormat& format) {
  using Store = LinkRecords<precision, reals>;
  int records = layout.groups * layout.lanes;
  if (format.temporal_gauge) {
    packed.unit = (records + Store::width - 1) / Store::width * Store::width;
    records = packed.unit + Store::width;
  }
  const bool allocates = !packed.parities[0].is_allocated();
  if (allocates) {
    const auto bytes = Store::bytes(records) + (packed.phased ? PhaseRecords<precision>::bytes(records) : 0);
    require_memory(gauge.lattice().comm(), 2 * static_cast<double>(bytes), "the operator's copy of the links");
  }
  const LinkHalo halo(gauge, format.length);
  if (!allocates) {
    packed.overwrite = [packed, halo, layout, length = format.length] {
      for (int parity = 0; parity < 2; ++parity) pack_parity<precision, reals>(packed, halo, layout, length, parity);
    };
    return 0;
  }
  double error = 0;
  for (int parity = 0; parity < 2; ++parity) {
    packed.parities.at(parity) = Store::allocate("kdslash::links", records);
    if (format.length > 1)
      packed.phases.at(parity) = pack_phases<precision>(packed, halo, layout, format.length, parity);
    error = std::max(error, pack_parity<precision, reals>(packed, halo, layout, format.length, parity));
  }
  return all_reduce(gauge.lattice().comm(), error, MPI_MAX);
}

}  // namespace

double checked_defect(const GaugeField& gauge, const std::string& use) {
  const Extremes worst = survey(gauge, 1, true);
  return checked_defect(worst.unitarity, worst.determinant, use, "SU(3)");
}

PackedLinks pack_links(const GaugeField& gauge, const Layout& layout, const LinkFormat& format,
                       const PackedLinks& old) {
  const int reals = static_cast<int>(format.reconstruct);
  const bool is_long = format.length > 1;
  PackedLinks packed;
  packed.reconstruct = format.reconstruct;
  // Only packing shows whether 8 reals can hold the links.
  if (reals > 8) packed.parities = old.parities;
  if (reals < 18 && is_long) packed.scale = common_factor(gauge);
  const auto [largest, unitarity, determinant] = survey(gauge, packed.scale, reals < 18);
  if (!std::isfinite(largest)) throw Error("some links are not finite");
  require_in_range(largest, format.precision, "the field of links");

  if (reals < 18 && is_long && largest == 0) {
    // As with a Naik correction of -1. Unit links stand in, with no weight.
    packed = pack_links(GaugeField(gauge.lattice()), layout, format);
    packed.scale = 0;
    return packed;
  }
  if (reals < 18) {
    packed.phased = is_long && (format.phased || determinant > max_defect);
    const double defect =
        checked_defect(unitarity, packed.phased ? 0 : determinant,
                       concat("reconstruct ", reals, is_long ? " of long links, up to one common factor," : ""),
                       is_long ? "U(3)" : "SU(3)");
    packed.allowance = reals == 8 ? std::sqrt(defect) : 10 * defect;
  } else if (format.precision == Precision::Half && largest > 0) {
    packed.scale = format.temporal_gauge ? std::max(largest, 1.0) : largest;
  }

  const double error = with_precision(format.precision, [&]<Precision precision>() {
    return with_reals(format.reconstruct,
                      [&]<int stored>() { return fill<precision, stored>(packed, gauge, layout, format); });
  });
  const double limit = tolerance(format.precision, format.reconstruct) + packed.allowance;
  if (error > limit)
    throw Error(concat(std::setprecision(2), "reconstruct 8 cannot hold these links in ", name(format.precision),
                       " precision: one comes back with an error of ", error, ", and the limit is ", limit,
                       "; use reconstruct 12"));
  return packed;
}

}  // namespace kdslash
