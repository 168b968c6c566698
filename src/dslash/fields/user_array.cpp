// Copies between fields and a program's own arrays.
#include <algorithm>

#include "algebra/spinor.hpp"
#include "core/misuse.hpp"
#include "fields/gauge_data.hpp"
#include "fields/range.hpp"
#include "fields/site_access.hpp"
#include "kdslash/array.hpp"

namespace kdslash {
namespace {

using Shape = std::vector<std::int64_t>;

// Finds the numbers of one slice or link of a site: a matrix of rows (spins) and three colours.
struct Strided {
  char* data;
  bool single;
  Point extents;
  bool even_odd;
  PerAxis<std::int64_t> site_strides;  // in even-odd order, x for the sites of a parity and t for the parity
  std::int64_t slice_stride, row_stride, colour_stride;
  bool dense;   // whether each matrix is one run of whole packs
  bool chiral;  // false unless it holds spinors

  // Between its basis and DeGrand-Rossi, either way.
  template <int count>
  KDSLASH_INLINE Vector<double, count> turned(const Vector<double, count>& psi) const {
    if (!chiral) return psi;
    Vector<double, count> result;
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i) {
      const Complex<double> z = psi[count - 3 - i / 3 * 3 + i % 3];
      result[i] = i < 3 || i >= 9 ? z : -z;
    }
    return result;
  }

  KDSLASH_INLINE std::int64_t start(const Point& p, int slice) const {
    const PerAxis<std::int64_t>& step = site_strides;
    return slice * slice_stride + (even_odd ? (natural_index(p, extents) >> 1) * step.x + parity_of(p) * step.t
                                            : p.x * step.x + p.y * step.y + p.z * step.z + p.t * step.t);
  }

  // Calls move<bytes>(number, address) for each access. A host's arrays need be aligned for their reals alone.
  template <class Real, int count, class Move>
  KDSLASH_INLINE void for_each_run(std::int64_t first, const Move& move) const {
    constexpr int bytes = 2 * sizeof(Real);
    if constexpr (bytes == 8 && count % 2 == 0) {
      if (dense) {
        KDSLASH_UNROLL
        for (int i = 0; i < count; i += 2) move.template operator()<16>(i, data + bytes * (first + i));
        return;
      }
    }
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i)
      move.template operator()<bytes>(i, data + bytes * (first + i / 3 * row_stride + i % 3 * colour_stride));
  }

  template <class Real, int count>
  KDSLASH_INLINE Vector<double, count> load_as(std::int64_t first) const {
    Vector<Real, count> value;
    for_each_run<Real, count>(first,
                              [&]<int bytes>(int i, char* at) { load_aligned<bytes, Reuse::Likely>(&value[i], at); });
    return convert<double>(value);
  }

  template <class Real, int count>
  KDSLASH_INLINE void store_as(std::int64_t first, const Vector<Real, count>& value) const {
    for_each_run<Real, count>(first,
                              [&]<int bytes>(int i, char* at) { store_aligned<bytes, Reuse::Likely>(at, &value[i]); });
  }

  template <int count>
  KDSLASH_INLINE Vector<double, count> load(const Point& p, int slice) const {
    return turned(single ? load_as<float, count>(start(p, slice)) : load_as<double, count>(start(p, slice)));
  }

  template <int count>
  KDSLASH_INLINE void store(const Point& p, int slice, const Vector<double, count>& value) const {
    if (single) return store_as(start(p, slice), convert<float>(turned(value)));
    store_as(start(p, slice), turned(value));
  }
};

std::string to_text(const Shape& shape) { return concat('(', join(mapped(shape, concat)), ')'); }

// A checked array, with a copy on the device if it lies out of the kernels' reach.
class Placed {
 public:
  // The array's indices are `before`, those of the sites, and `after`.
  Placed(const UserArray& array, const Lattice& lattice, Sites held, const Shape& before, const Shape& after)
      : array_(array) {
    if (array.precision > Precision::Single)
      throw Error("an array holds complex doubles or floats, not 16-bit numbers");
    const bool even_odd = checked(array.ordering, SiteOrdering::EvenOdd, "SiteOrdering") == SiteOrdering::EvenOdd;
    const auto [x, y, z, t] = lattice.local();
    const auto around = [&](Shape shape) {
      shape.insert(shape.begin(), before.begin(), before.end());
      shape.insert(shape.end(), after.begin(), after.end());
      return shape;
    };
    const Shape flat = around({lattice.local_volume() / (even_odd && held != Sites::All ? 2 : 1)});
    const Shape nested = around({t, z, y, x});
    if (array.extents != flat && (even_odd || array.extents != nested))
      throw Error(concat("the array has the shape ", to_text(array.extents), ", but this rank's part of the field has ",
                         even_odd ? "" : to_text(nested) + " or ", to_text(flat)));
    const Shape strides = checked_strides();
    const std::int64_t* const own = &strides.at(before.size());
    const std::size_t last = strides.size() - 1;
    const std::int64_t step = *own;
    PerAxis<std::int64_t> site_strides = {step, step * x, step * x * y, step * x * y * z};
    if (array.extents != flat) site_strides = {own[3], own[2], own[1], own[0]};
    if (even_odd) site_strides = {step, 0, 0, held == Sites::All ? step * lattice.local_volume() / 2 : 0};
    // Links have their slice, mu, behind the sites.
    access = {
        .data = reach(strides),
        .single = array.precision == Precision::Single,
        .extents = to_point(lattice.local()),
        .even_odd = even_odd,
        .site_strides = site_strides,
        .slice_stride = after.size() == 3 ? strides[last - 2] : strides[0],
        .row_stride = strides[last - 1],
        .colour_stride = strides[last],
        .dense = false,
        .chiral = checked(array.basis, GammaBasis::Chiral, "GammaBasis") == GammaBasis::Chiral && after == Shape{4, 3}};
    access.dense = access.row_stride == 3 && access.colour_stride == 1 &&
                   reinterpret_cast<std::uintptr_t>(access.data) % sizeof(Pack) == 0 &&
                   std::all_of(strides.begin(), strides.end() - 2, [](std::int64_t stride) { return stride % 2 == 0; });
  }

  // After kernels have read the array, or written it.
  void finish(bool written) const {
    if (staged_.is_allocated() && written) copy_to_host(lowest_, staged_.data(), staged_.size());
    if (array_.on_host) wait_for(Space(), "kdslash::array::done");
  }

  Strided access = {};

 private:
  std::int64_t number_bytes() const { return array_.precision == Precision::Single ? 8 : 16; }

  Shape checked_strides() const {
    Shape strides(array_.extents.size(), 1);
    for (std::size_t i = strides.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * array_.extents[i];
    if (array_.strides.empty()) return strides;
    if (array_.strides.size() != strides.size()) throw Error("the array needs a stride for each extent, or none");
    return array_.strides;
  }

  char* reach(const Shape& strides) {
    char* const data = static_cast<char*>(array_.data);
    const bool staged = DeviceTraits::gpu && array_.on_host;
    const bool aligned = staged || !DeviceTraits::gpu || reinterpret_cast<std::uintptr_t>(data) % number_bytes() == 0;
    if (data == nullptr || !aligned)
      throw Error("the array's address is null, or not a multiple of the size of its numbers");
    if (!staged) return data;
    std::array<std::int64_t, 2> ends = {0, 1};
    for (std::size_t i = 0; i < strides.size(); ++i)
      ends.at(strides[i] < 0 ? 0 : 1) += strides[i] * (array_.extents[i] - 1);
    lowest_ = data + ends[0] * number_bytes();
    // Also for writing, which must keep what lies between the array's numbers.
    staged_ = to_device("kdslash::array::staged", lowest_, (ends[1] - ends[0]) * number_bytes());
    return staged_.data() + (data - lowest_);
  }

  const UserArray& array_;
  char* lowest_ = nullptr;
  View<char*> staged_;
};

// Threads follow the natural order over both parities, so that a warp covers one run of the usual array.
template <int count, bool inward>
void move_sites(const FermionField& field, const Strided& array) {
  const SiteAccess<count> packed(field);
  const int slices = field.shape().slices;
  const Divisor x(array.extents.x), y(array.extents.y), z(array.extents.z), per_site(slices);
  const int skipped =
      array.even_odd || inward ? (field.sites() == Sites::All ? -1 : 1 - static_cast<int>(field.sites())) : -1;
  const std::int64_t half = field.lattice().local_volume() / 2;
  // The records of both parities may be too many for 32 bits.
  const std::int64_t sites = 2 * half * slices < (std::int64_t{1} << 31) ? 2 * half : half;
  for (std::int64_t first = 0; first < 2 * half; first += sites) {
    Kokkos::parallel_for(
        "kdslash::array::fermions", lightweight(Range(0, sites * slices)), KOKKOS_LAMBDA(std::int64_t i) {
          int rest = static_cast<int>(i);
          const int slice = per_site.take(rest);
          rest += static_cast<int>(first);
          Point p = {x.take(rest), y.take(rest), z.take(rest), 0};
          p.t = rest;
          if (parity_of(p) == skipped) return;
          if (inward) {
            packed.store(p, slice, change_basis(array.template load<count>(p, slice)));
          } else {
            array.store(p, slice, change_basis(packed.load(p, slice)));
          }
        });
  }
}

template <bool inward>
void move(const FermionField& field, const UserArray& array) {
  const auto [spins, slices, colours] = quark_shape(field.shape());
  const Placed placed(array, field.lattice(), field.sites(), slices > 1 ? Shape{slices} : Shape{},
                      spins == 4 ? Shape{4, 3} : Shape{3});
  spins == 4 ? move_sites<12, inward>(field, placed.access) : move_sites<3, inward>(field, placed.access);
  placed.finish(!inward);
}

// The array has all four directions, or else only this one.
void move(const GaugeField& gauge, const UserArray& array, std::optional<int> direction, bool inward) {
  const Placed placed(array, gauge.lattice(), Sites::All, {}, direction ? Shape{3, 3} : Shape{4, 3, 3});
  const Strided access = placed.access;
  const LinkView links = gauge.data().links;
  const int first = direction.value_or(0), end = direction ? first + 1 : 4;
  for_each_link(
      "kdslash::array::links", gauge.lattice(), KOKKOS_LAMBDA(int mu, int site) {
        if (mu < first || mu >= end) return;
        const Point p = natural_point(site, access.extents);
        if (inward) {
          links(mu, site) = {access.load<9>(p, mu - first)};
        } else {
          access.store<9>(p, mu - first, links(mu, site));
        }
      });
  placed.finish(!inward);
}

void move(const GaugeField& gauge, std::span<const UserArray> arrays, bool inward) {
  if (arrays.size() == 1) return move(gauge, arrays[0], std::nullopt, inward);
  if (arrays.size() != 4) throw Error(concat("links come in 1 array or in 4, and not in ", arrays.size()));
  for (int mu = 0; mu < 4; ++mu) move(gauge, arrays[mu], mu, inward);
}

}  // namespace

void copy_in(FermionField& to, const UserArray& from) { move<true>(to, from); }
void copy_out(const UserArray& to, const FermionField& from) { move<false>(from, to); }
void copy_in(GaugeField& to, const UserArray& from) { copy_in(to, std::span(&from, 1)); }
void copy_out(const UserArray& to, const GaugeField& from) { copy_out(std::span(&to, 1), from); }
void copy_out(std::span<const UserArray> to, const GaugeField& from) { move(from, to, false); }

void copy_in(GaugeField& to, std::span<const UserArray> from) {
  move(to, from, true);
  to.data().forget_origin();
}

}  // namespace kdslash
