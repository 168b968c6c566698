// Links as the hop kernels read them.
//
// Each site stores the links of all its eight legs, the backward ones already adjoint. A hop then reads links at its
// own site only, needs none from other ranks, and is the same in both senses.
#pragma once

#include "algebra/compression.hpp"
#include "algebra/row_by_row.hpp"
#include "fields/records.hpp"
#include "kdslash/operator.hpp"
#include "lattice/layout.hpp"
#include "operators/setup/narrow_links.hpp"

namespace kdslash {

// A *packing* is the number of reals that are stored of a link, or one of these. Narrow ones have all 18, in so many
// bits each. A long link weighs about a 27th of a fat one, so even with half of the bits it is rounded less.
inline constexpr int any_packing = 0;  // a run-time value, which serves where few links are loaded
inline constexpr int in_bytes = -8;
inline constexpr int in_nibbles = -4;

struct PackedLinks {
  std::array<Storage, 2> parities;
  int packing = 18;
  double size = 0;       // the root of the mean square of a real
  double scale = 1;      // the links are this multiple of what is stored
  int unit = -1;         // in temporal gauge, the index of a record of unit links
  double allowance = 0;  // the error that compression adds where the links are not quite in SU(3)
  // Long links in U(3) are stored divided by a phase, which is kept here. Without `phased`, one block of zeros.
  std::array<Storage, 2> phases = {};
  bool phased = false;
  // Where the storage still holds older links, this writes the new ones. It cannot refuse.
  std::function<void()> overwrite = nullptr;
};

struct LinkFormat {
  Precision precision;
  Reconstruct reconstruct;
  int length = 1;  // 3 for long links, which may be any one multiple of U(3) matrices
  bool temporal_gauge = false;
  bool phased = false;  // whether long links keep a phase even if they need none
  bool narrow = false;
};

// Whether the format can hold these links. Collective.
bool can_pack(const GaugeField& gauge, const LinkFormat& format);
// Refuses links that it cannot. It may share the storage of `old`, links of the same format, which
// stay as they are until `overwrite` is called. Collective.
PackedLinks pack_links(const GaugeField& gauge, const Layout& layout, const LinkFormat& format,
                       const PackedLinks& old = {});

// The error of a hop on narrow links, beside its result. There may be no long ones.
double rounding_allowance(const PackedLinks& links, const PackedLinks& long_links);

// The largest distance of a link from SU(3); 0 if that is only rounding. Refuses a distance that `use` cannot take.
// Collective.
double checked_defect(const GaugeField& gauge, const std::string& use);

template <Precision precision, int reals>
using LinkRecords = Records<precision, reals, Span::Unit, 8>;

// A host's link where it lies, each real of which is loaded as a product comes to it. A third row that is not stored is
// rebuilt and kept here.
template <Precision precision, int reals, int lanes, bool prefetches = true>
class StoredRows {
  using Store = LinkRecords<precision, reals>;
  using Real = Lanes<Scalar<precision>, lanes>;

 public:
  // `next` is the memory to ask for meanwhile.
  KDSLASH_INLINE StoredRows(const char* first_word, const char* next) : first_(&in_memory(*first_word)), next_(next) {
    KDSLASH_UNROLL
    for (int column = 0; column < (18 - reals) / 2; ++column) {
      third_[column] = third_row(*this, column);
      in_register_now(third_[column].re);
      in_register_now(third_[column].im);
      if constexpr (DeviceTraits::vector_registers < 32) first_ = &in_memory(*first_);
    }
  }

  KDSLASH_INLINE Complex<Real> operator()(int row, int column) const {
    const int real = 6 * row + 2 * column;
    if (real >= reals) return third_[column];
    return {Store::template real_at<lanes>(first_, real), Store::template real_at<lanes>(first_, real + 1)};
  }

  // Asks for the part of `next` that goes with one real. Requests that are spread over the arithmetic like this are
  // faster than a burst of them, for which a core has no room.
  KDSLASH_INLINE void prefetch_beside(int real) const {
    const int offset = real * (Store::slot_bytes / Store::width / reals) * lanes;
    if (prefetches && real < reals && offset % 64 == 0) prefetch<1>(next_ + offset);
  }

 private:
  const char* first_;
  const char* next_;
  Vector<Real, 3> third_;
};

// Only with `narrow` does any_packing include the narrow ones.
template <Precision precision, int packing, bool narrow = precision == Precision::Half>
class Links {
 public:
  static constexpr int compiled_packing = packing;

  Links(const PackedLinks& links, int parity)
      : data_(links.parities.at(parity).data()),
        scale_(static_cast<Scalar<precision>>(links.scale)),
        time_first_(std::max(links.unit, 0)),
        time_stride_(links.unit < 0 ? 1 : 0),
        packing_(links.packing) {}

  KDSLASH_INLINE Scalar<precision> scale() const { return scale_; }

  // Where to read a link of the site `index`. In temporal gauge, the t links that cross no edge (`inner_time`) share
  // one record, which stays in the cache: their stride is zero.
  KDSLASH_INLINE int record(int index, bool inner_time) const {
    // Ahead of the choice, or nvcc works out an address for each case, which costs 3% in half precision.
    const int inner = time_first_ + time_stride_ * index;
    return inner_time ? inner : index;
  }

  // The streaming hint measures faster in floating point only.
  template <int lanes, int stored = packing, Reuse reuse = precision == Precision::Half ? Reuse::Likely : Reuse::Never>
  KDSLASH_INLINE auto load(int index, int leg) const {
    if constexpr (stored < 0) {
      return NarrowLinks<precision, -stored>(data_).template load<lanes, Reuse::Never>(index, leg);
    } else if constexpr (stored != any_packing) {
      return expand(LinkRecords<precision, stored>(data_).template load<lanes, reuse>(index, leg).value);
    } else {
      return load_any<lanes>(index, leg);
    }
  }

  // The link times each colour vector of `spins`. A host's vectors get the product row by row.
  template <class Real, int count>
  KDSLASH_INLINE auto times(int index, int leg, const Vector<Real, count>& spins) const {
    constexpr int lanes = lanes_of<Real>;
    if constexpr (lanes == 1 || packing <= 0) {
      return apply_link(load<lanes>(index, leg), spins);
    } else if constexpr (packing == 18 || (packing == 12 && precision != Precision::Half)) {
      using Rows = StoredRows<precision, packing, lanes>;
      const LinkRecords<precision, packing> store(data_);
      return RowByRow<Rows, Real, count>{
          Rows(store.template first_word<lanes>(index, leg), store.template wanted_next<lanes>(index, leg)), spins};
    } else {
      return RowByRow<Matrix<Real>, Real, count>{load<lanes>(index, leg), spins};
    }
  }

 private:
  template <int lanes>
  KDSLASH_STAGE Matrix<Lanes<Scalar<precision>, lanes>> load_any(int index, int leg) const {
    if constexpr (narrow) {
      if (packing_ < 0)
        return packing_ == in_bytes ? load<lanes, in_bytes>(index, leg) : load<lanes, in_nibbles>(index, leg);
    }
    return packing_ == 18   ? load<lanes, 18>(index, leg)
           : packing_ == 12 ? load<lanes, 12>(index, leg)
                            : load<lanes, 8>(index, leg);
  }

  Pack* data_;
  Scalar<precision> scale_;
  int time_first_;
  int time_stride_;
  int packing_;
};

// tan(angle / 2) of the phases of the two legs along an axis. As cube roots of a determinant, they lie within 60
// degrees of 1.
template <Precision precision>
using PhaseRecords = Records<precision, 2, Span::Unit, 4>;

template <Precision precision>
class LinkPhases {
 public:
  LinkPhases(const PackedLinks& links, int parity) : records_(links.phases.at(parity)), mask_(links.phased ? -1 : 0) {}

  KDSLASH_INLINE bool any() const { return mask_ != 0; }

  template <int lanes>
  KDSLASH_INLINE auto load(int index, int leg) const {
    using Real = Lanes<Scalar<precision>, lanes>;
    const auto pair = records_.template load<lanes>(index & mask_, leg >> 1).value;
    const Real t = (leg & 1) == 0 ? pair[0] : pair[1];
    const Real twice = 2 * reciprocal(Real(1 + t * t));
    return Complex<Real>{twice - 1, twice * t};
  }

 private:
  PhaseRecords<precision> records_;
  int mask_;
};

// Calls f.template operator()<packing>(), where in_bytes stands for both narrow ones.
template <class Function>
decltype(auto) with_packing(int packing, const Function& f) {
  if (packing == 18) return f.template operator()<18>();
  if (packing == 12) return f.template operator()<12>();
  if (packing == 8) return f.template operator()<8>();
  return f.template operator()<in_bytes>();
}

}  // namespace kdslash
