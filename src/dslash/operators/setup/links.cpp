#include "operators/setup/links.hpp"

#include <iomanip>

#include "core/message.hpp"
#include "fields/range.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {
namespace {

constexpr double max_defect = 1e-5;
constexpr double rounding_defect = 2e-14;

// Over all links.
struct Extremes {
  double real = 0;  // these three are the largest
  double unitarity = 0;
  double determinant = 0;
  double squares = 0;  // of all reals

  KDSLASH_INLINE Extremes& operator+=(const Extremes& other) {
    real = larger(real, other.real);
    unitarity = larger(unitarity, other.unitarity);
    determinant = larger(determinant, other.determinant);
    squares += other.squares;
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
    worst += {.real = largest_real(u), .squares = real_dot(u, u)};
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

// Empty if `use` can take links that are so far from their group.
std::string objection_to(double unitarity, double determinant, const std::string& use, const char* group) {
  if (std::max(unitarity, determinant) <= max_defect) return "";
  return concat(std::setprecision(2), use, " needs links in ", group, ", but ",
                unitarity > max_defect ? "some are not unitary: |U U^dagger - 1|"
                                       : "the determinant of some is not 1: |det U - 1|",
                " reaches ", unitarity > max_defect ? unitarity : determinant, ", and the limit is ", max_defect,
                "; reconstruct 18 without temporal gauge takes any links");
}

double beyond_rounding(double defect) { return defect > rounding_defect ? defect : 0; }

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

// The reals that are stored of a link.
template <Precision precision, int reals>
KDSLASH_INLINE auto stored_reals(Link& u, double inverse_scale, bool phased) {
  u = {times(inverse_scale, u)};
  if (phased) {
    const double angle = phase_angle(u);
    u = {times(Complex<double>{std::cos(angle), -std::sin(angle)}, u)};
  }
  const auto exact = compress<reals>(u);
  typename LinkRecords<precision, reals>::template Value<1> value;
  KDSLASH_UNROLL
  for (int k = 0; k < reals; ++k) value[k] = static_cast<Scalar<precision>>(exact[k]);
  return value;
}

// The largest error of a link or its adjoint that is stored in 8 reals and expanded again.
template <Precision precision>
double error_of_eight(const GaugeField& gauge, double inverse_scale, bool phased) {
  const LinkView links = gauge.data().links;
  const double own = max_over(
      "kdslash::links::try_eight", 2 * links.size(), KOKKOS_LAMBDA(std::int64_t i) {
        Link u = links(i >> 1 & 3, i >> 3);
        if (i % 2 != 0) u = adjoint(u);
        const auto value = stored_reals<precision, 8>(u, inverse_scale, phased);
        return distance({convert<double>(expand(LinkRecords<precision, 8>::rounded(value).value))}, u);
      });
  return all_reduce(gauge.lattice().comm(), own, MPI_MAX);
}

template <Precision precision, int reals>
void pack_parity(const PackedLinks& packed, const LinkHalo& halo, const Layout& layout, int length, int parity) {
  using Store = LinkRecords<precision, reals>;
  const Store records(packed.parities.at(parity));
  const double inverse_scale = 1 / packed.scale;
  const int sites = layout.groups * layout.lanes;
  const bool phased = packed.phased;
  Kokkos::parallel_for(
      "kdslash::links::pack", Range(0, std::int64_t{8} * (packed.unit < 0 ? sites : packed.unit + Store::width)),
      KOKKOS_LAMBDA(std::int64_t i) {
        const int index = static_cast<int>(i >> 3);
        const int leg = static_cast<int>(i & 7);
        Link u = unit_link();
        if (index < sites)
          u = halo.along(layout.point(index / layout.lanes, index % layout.lanes, parity), leg, length);
        records.template store<1, Reuse::Likely>(index, stored_reals<precision, reals>(u, inverse_scale, phased), leg);
      });
}

template <Precision precision, int bits>
void pack_narrow(const PackedLinks& packed, const LinkHalo& halo, const Layout& layout, int length, int parity) {
  const NarrowLinks<precision, bits> links(packed.parities.at(parity).data());
  const double inverse_scale = 1 / packed.scale;
  const int sites = layout.groups * layout.lanes;
  const int records = packed.unit < 0 ? sites : packed.unit + NarrowLinks<precision, bits>::Store::width;
  Kokkos::parallel_for(
      "kdslash::links::pack_narrow", Range(0, std::int64_t{4} * records), KOKKOS_LAMBDA(std::int64_t i) {
        const int index = static_cast<int>(i >> 2);
        const int axis = static_cast<int>(i & 3);
        const Point p = layout.point(index / layout.lanes, index % layout.lanes, parity);
        const Link forward = index < sites ? halo.along(p, 2 * axis, length) : unit_link();
        const Link backward = index < sites ? halo.along(p, 2 * axis + 1, length) : unit_link();
        links.store(index, axis, {times(inverse_scale, forward)}, {times(inverse_scale, backward)});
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
template <Precision precision, class Store>
void fill(PackedLinks& packed, const GaugeField& gauge, const Layout& layout, const LinkFormat& format,
          void (*pack)(const PackedLinks&, const LinkHalo&, const Layout&, int length, int parity)) {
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
  for (int parity = 0; allocates && parity < 2; ++parity) {
    packed.parities.at(parity) = Store::allocate("kdslash::links", records);
    if (format.length > 1)
      packed.phases.at(parity) = pack_phases<precision>(packed, halo, layout, format.length, parity);
  }
  const auto write = [packed, halo, layout, pack, length = format.length] {
    for (int parity = 0; parity < 2; ++parity) pack(packed, halo, layout, length, parity);
  };
  if (allocates) return write();
  packed.overwrite = write;
}

// How links would be stored, without the storage; or why they cannot be.
struct Fit {
  PackedLinks packed;
  std::string objection = {};
};

Fit fit_of(const GaugeField& gauge, const LinkFormat& format) {
  const int reals = static_cast<int>(format.reconstruct);
  const bool is_long = format.length > 1;
  PackedLinks packed;
  packed.packing = !format.narrow ? reals : is_long ? in_nibbles : in_bytes;
  if (reals < 18 && is_long) packed.scale = common_factor(gauge);
  const auto [largest, unitarity, determinant, squares] = survey(gauge, packed.scale, reals < 18);
  if (!std::isfinite(largest)) return {packed, "some links are not finite"};
  if (!in_range(largest, format.precision))
    return {packed, out_of_range(largest, format.precision, "the field of links")};
  if (reals == 18) {
    if ((format.precision == Precision::Half || format.narrow) && largest > 0)
      packed.scale = format.temporal_gauge ? std::max(largest, 1.0) : largest;
    if (!format.narrow) return {packed};
    packed.scale /= (1 << (-packed.packing - 1)) - 1;
    const double all = 72.0 * static_cast<double>(gauge.lattice().global_volume());
    packed.size = std::sqrt(all_reduce(gauge.lattice().comm(), squares, MPI_SUM) / all);
    return {packed};
  }
  if (is_long && largest == 0) {
    packed.scale = 0;
    return {packed};
  }
  packed.phased = is_long && (format.phased || determinant > max_defect);
  const double twist = packed.phased ? 0 : determinant;
  const double defect = beyond_rounding(std::max(unitarity, twist));
  packed.allowance = reals == 8 ? std::sqrt(defect) : 10 * defect;
  const std::string use = concat("reconstruct ", reals, is_long ? " of long links, up to one common factor," : "");
  const std::string objection = objection_to(unitarity, twist, use, is_long ? "U(3)" : "SU(3)");
  if (reals == 12 || !objection.empty()) return {packed, objection};

  const double error = with_precision(format.precision, [&]<Precision precision>() {
    return error_of_eight<precision>(gauge, 1 / packed.scale, packed.phased);
  });
  const double limit = tolerance(format.precision, format.reconstruct) + packed.allowance;
  if (error <= limit) return {packed};
  return {packed, concat(std::setprecision(2), "reconstruct 8 cannot hold these links in ", name(format.precision),
                         " precision: one comes back with an error of ", error, ", and the limit is ", limit,
                         "; use reconstruct 12")};
}

}  // namespace

double checked_defect(const GaugeField& gauge, const std::string& use) {
  const Extremes worst = survey(gauge, 1, true);
  const std::string objection = objection_to(worst.unitarity, worst.determinant, use, "SU(3)");
  if (!objection.empty()) throw Error(objection);
  return beyond_rounding(std::max(worst.unitarity, worst.determinant));
}

// A real is off by 0.29 steps on average. The rest is for a second hop, and for the worst site.
double rounding_allowance(const PackedLinks& links, const PackedLinks& long_links) {
  const auto step = [](const PackedLinks& packed) { return packed.size > 0 ? packed.scale : 0; };
  const double size = std::hypot(links.size, long_links.size);
  return size > 0 ? 1.2 * std::hypot(step(links), step(long_links)) / size : 0;
}

bool can_pack(const GaugeField& gauge, const LinkFormat& format) { return fit_of(gauge, format).objection.empty(); }

PackedLinks pack_links(const GaugeField& gauge, const Layout& layout, const LinkFormat& format,
                       const PackedLinks& old) {
  Fit fit = fit_of(gauge, format);
  if (!fit.objection.empty()) throw Error(fit.objection);
  if (fit.packed.scale == 0) {
    // As with a Naik correction of -1. Unit links stand in, with no weight.
    fit.packed = pack_links(GaugeField(gauge.lattice()), layout, format);
    fit.packed.scale = 0;
    return fit.packed;
  }
  fit.packed.parities = old.parities;
  with_precision(format.precision, [&]<Precision precision>() {
    with_packing(fit.packed.packing, [&]<int packing>() {
      if constexpr (packing > 0) {
        fill<precision, LinkRecords<precision, packing>>(fit.packed, gauge, layout, format,
                                                         pack_parity<precision, packing>);
      } else if (format.length == 1) {
        fill<precision, typename NarrowLinks<precision, 8>::Store>(fit.packed, gauge, layout, format,
                                                                   pack_narrow<precision, 8>);
      } else {
        fill<precision, typename NarrowLinks<precision, 4>::Store>(fit.packed, gauge, layout, format,
                                                                   pack_narrow<precision, 4>);
      }
    });
  });
  return fit.packed;
}

}  // namespace kdslash
