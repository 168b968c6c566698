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

namespace kdslash {

struct PackedLinks {
  std::array<Storage, 2> parities;
  Reconstruct reconstruct = Reconstruct::Eighteen;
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
};

// Whether the format can hold these links. Collective.
bool can_pack(const GaugeField& gauge, const LinkFormat& format);
// Refuses links that it cannot. It may share the storage of `old`, links of the same format, which
// stay as they are until `overwrite` is called. Collective.
PackedLinks pack_links(const GaugeField& gauge, const Layout& layout, const LinkFormat& format,
                       const PackedLinks& old = {});

// The largest distance of a link from SU(3); 0 if that is only rounding. Refuses a distance that `use` cannot take.
// Collective.
double checked_defect(const GaugeField& gauge, const std::string& use);

// Links are most of what a hop reads, so a host has them in several streams.
template <Precision precision, int reals>
using LinkRecords = Records<precision, reals, Span::Unit, 8, reals == 8 ? 2 : 3>;

// With `reals` = 0 the compression is a run-time value, which serves where few links are loaded.
template <Precision precision, int reals>
class Links {
 public:
  static constexpr int compiled_reals = reals;

  Links(const PackedLinks& links, int parity)
      : data_(links.parities.at(parity).data()),
        scale_(static_cast<Scalar<precision>>(links.scale)),
        time_first_(std::max(links.unit, 0)),
        time_stride_(links.unit < 0 ? 1 : 0),
        reconstruct_(links.reconstruct) {}

  KDSLASH_INLINE Scalar<precision> scale() const { return scale_; }

  // Where to read a link of the site `index`. In temporal gauge, the t links that cross no edge (`inner_time`) share
  // one record, which stays in the cache: their stride is zero.
  KDSLASH_INLINE int record(int index, bool inner_time) const {
    // Ahead of the choice, or nvcc works out an address for each case, which costs 3% in half precision.
    const int inner = time_first_ + time_stride_ * index;
    return inner_time ? inner : index;
  }

  // The streaming hint measures faster in floating point only.
  template <int lanes, int stored = reals, Reuse reuse = precision == Precision::Half ? Reuse::Likely : Reuse::Never>
  KDSLASH_INLINE auto load(int index, int leg) const {
    if constexpr (stored != 0) {
      return expand(LinkRecords<precision, stored>(data_).template load<lanes, reuse>(index, leg).value);
    } else {
      return load_any<lanes>(index, leg);
    }
  }

  // The link times each colour vector of `spins`. A host's vectors get the product row by row.
  template <class Real, int count>
  KDSLASH_INLINE auto times(int index, int leg, const Vector<Real, count>& spins) const {
    using Store = LinkRecords<precision, reals == 0 ? 18 : reals>;
    constexpr int lanes = lanes_of<Real>;
    if constexpr (lanes == 1 || reals == 0) {
      return apply_link(load<lanes>(index, leg), spins);
    } else if constexpr (reals >= 12 && Store::template in_place<lanes>) {
      using Rows = StoredRows<Real, reals / 6, Store::stream_bytes>;
      return RowByRow<Rows, Real, count>{Rows(Store(data_).template view<typename Rows::Part>(index, leg)), spins};
    } else {
      return RowByRow<Matrix<Real>, Real, count>{load<lanes>(index, leg), spins};
    }
  }

 private:
  template <int lanes>
  KDSLASH_STAGE Matrix<Lanes<Scalar<precision>, lanes>> load_any(int index, int leg) const {
    return reconstruct_ == Reconstruct::Eighteen ? load<lanes, 18>(index, leg)
           : reconstruct_ == Reconstruct::Twelve ? load<lanes, 12>(index, leg)
                                                 : load<lanes, 8>(index, leg);
  }

  Pack* data_;
  Scalar<precision> scale_;
  int time_first_;
  int time_stride_;
  Reconstruct reconstruct_;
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

// Calls f.template operator()<reals>().
template <class Function>
decltype(auto) with_reals(Reconstruct reconstruct, const Function& f) {
  if (reconstruct == Reconstruct::Eighteen) return f.template operator()<18>();
  if (reconstruct == Reconstruct::Twelve) return f.template operator()<12>();
  return f.template operator()<8>();
}

}  // namespace kdslash
