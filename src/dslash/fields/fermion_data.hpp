// The storage behind a FermionField, and its accessor.
#pragma once

#include "algebra/complex.hpp"
#include "fields/records.hpp"
#include "lattice/layout.hpp"

namespace kdslash {

// The storage of one parity of a field, or of a face, for a kernel that knows its format.
struct FermionSpan {
  Pack* packs = nullptr;
  int slices = 1;
  int layout_lanes = 1;
};

// A 16-bit spinor that also keeps the words it was decoded from. A spin projection adds its numbers in pairs, and this
// lets it do so before they are converted. The compiler drops the conversions that are then not used.
struct FixedSpinor : Vector<float, 12> {
  using Store = Records<Precision::Half, 24, Span::Normed>;
  Store::Words<1> words;
};

// As in spinor.hpp, with the same result to the bit.
template <int bias>
KDSLASH_INLINE Complex<float> plus_turned(const FixedSpinor& psi, int own, int power, int other) {
  power &= 3;
  return {FixedSpinor::Store::add_reals(psi.words, 2 * own, power == 0 || power == 3 ? 1 : -1, 2 * other + power % 2),
          FixedSpinor::Store::add_reals(psi.words, 2 * own + 1, power < 2 ? 1 : -1, 2 * other + 1 - power % 2)};
}

// Loads and stores vectors of `count` complex numbers: spinors, half spinors or colour vectors. A group's slices lie
// together, so that neighbouring GPU threads share its links.
template <Precision precision, int count>
class Fermions {
 public:
  using Store = Records<precision, 2 * count, Span::Normed>;
  static constexpr int bias = Store::bias;
  template <int lanes>
  using Real = typename Store::template Real<lanes>;
  template <int lanes>
  using Value = Vector<Real<lanes>, count>;
  template <int lanes>
  using Fetched = typename Store::template Words<lanes>;

  Fermions() = default;
  KDSLASH_INLINE explicit Fermions(const FermionSpan& span)
      : records_(span.packs), slices_(span.slices), layout_lanes_(span.layout_lanes) {}

  KDSLASH_INLINE bool empty() const { return records_.empty(); }
  KDSLASH_INLINE int slices() const { return slices_; }
  KDSLASH_INLINE const Store& records() const { return records_; }

  KDSLASH_INLINE int index(const Place& place) const {
    const int item = place.group * slices_ + place.slice;
    return DeviceTraits::gpu ? item : item * layout_lanes_ + place.lane;
  }

  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Fetched<lanes> fetch(int index) const {
    return records_.template fetch<lanes, reuse>(index);
  }

  // The cheapest load, for a hop. In 16 bits the value is yet to be multiplied by `scale`, and each of its reals is too
  // large by `bias`. A host's vectors are not copied, as they would not fit its registers.
  template <int lanes>
  KDSLASH_INLINE auto load_neighbour(int index) const {
    if constexpr (Store::template in_place<lanes>) {
      prefetch_next(index);
      return Scaled<const Value<lanes>&, Real<lanes>>{view<lanes>(index), broadcast<Real<lanes>>(1)};
    } else {
      return as_neighbour<lanes>(fetch<lanes>(index));
    }
  }

  template <int lanes>
  KDSLASH_INLINE static auto as_neighbour(const Fetched<lanes>& words) {
    const auto decoded = decode<lanes, true>(words);
    if constexpr (DeviceTraits::adds_half_words && precision == Precision::Half && count == 12) {
      return Scaled<FixedSpinor, float>{{decoded.value, words}, decoded.scale};
    } else {
      return decoded;
    }
  }

  // A host's vectors where they lie, if the Store has them in place.
  template <int lanes>
  KDSLASH_INLINE Value<lanes>& view(int index) const {
    return records_.template view<Value<lanes>>(index);
  }

  KDSLASH_INLINE void prefetch_next(int index) const { records_.template prefetch_next<Store::width>(index); }
  KDSLASH_INLINE void anticipate(int index) const { records_.anticipate(index); }

  // With `biased`, every real is too large by Store::bias.
  template <int lanes, bool biased = false>
  KDSLASH_INLINE static Scaled<Value<lanes>, Real<lanes>> decode(const Fetched<lanes>& fetched) {
    const auto record = Store::template decode<lanes, biased>(fetched);
    return {to_complex<Real<lanes>, count>(record.value), record.scale};
  }

  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Scaled<Value<lanes>, Real<lanes>> load_scaled(int index) const {
    return decode<lanes>(fetch<lanes, reuse>(index));
  }

  template <int lanes>
  KDSLASH_INLINE Value<lanes> load(int index) const {
    if constexpr (precision == Precision::Half) {
      return decoded<lanes>(index);
    } else {
      return load_scaled<lanes>(index).value;
    }
  }

  template <int lanes, Reuse reuse = Reuse::Never>
  KDSLASH_INLINE void store(int index, const Value<lanes>& value) const {
    if constexpr (precision == Precision::Half) return encode<lanes, reuse>(index, value);
    records_.template store<lanes, reuse>(index, to_reals(value));
  }

 private:
  // A host's code for 16 bits is long, so its kernels share one copy.
  template <int lanes>
  KDSLASH_STAGE Value<lanes> decoded(int index) const {
    const auto record = load_scaled<lanes>(index);
    return times(record.scale, record.value);
  }

  template <int lanes, Reuse reuse>
  KDSLASH_STAGE void encode(int index, const Value<lanes>& value) const {
    records_.template store<lanes, reuse>(index, to_reals(value));
  }

  Store records_;
  int slices_ = 1;
  int layout_lanes_ = 1;
};

// Links and clover terms take the layout of the fermions that they act on.
Layout fermion_layout(const Geometry& geometry, Precision precision);

// A record holds a spinor or three complex numbers. A slice of any other size is cut into parts of three, the last one
// filled with zeros, and part p of slice s is stored as slice s + p * slices. So vector algebra needs no kernels for
// it.
struct FermionField::Data {
  Lattice lattice;
  FieldShape shape;
  Precision precision;
  Layout layout;
  std::array<Storage, 2> parities;  // empty where the field does not hold a parity

  bool holds(int parity) const { return parities.at(parity).is_allocated(); }
  int count() const { return shape.spins == 4 && shape.colours == 3 ? 12 : 3; }
  int parts() const { return (shape.numbers_per_slice() + count() - 1) / count(); }
  int stored_slices() const { return shape.slices * parts(); }
  int records() const { return layout.groups * layout.lanes * stored_slices(); }

  FermionSpan span(int parity) const { return {parities.at(parity).data(), stored_slices(), layout.lanes}; }

  template <Precision stored, int count>
  Fermions<stored, count> access(int parity) const {
    return Fermions<stored, count>(span(parity));
  }
};

// The parities that a field holds.
std::span<const int> parities_of(const FermionField& field);

// Throws unless the two have the same ranks, extents, grid and partitions, and so the same layouts.
void require_same_lattice(const Lattice& a, const Lattice& b);

// Of a field that holds one parity.
inline FermionSpan span_of(const FermionField& field) { return field.data().span(static_cast<int>(field.sites())); }

inline bool is_spinor(const FermionField& field) { return field.data().count() == 12; }

// Calls f.template operator()<precision, count>(), for the complex numbers in one record.
template <class Function>
decltype(auto) with_format(const FermionField& field, const Function& f) {
  return with_precision(field.precision(), [&]<Precision precision>() {
    if (is_spinor(field)) return f.template operator()<precision, 12>();
    return f.template operator()<precision, 3>();
  });
}

}  // namespace kdslash
