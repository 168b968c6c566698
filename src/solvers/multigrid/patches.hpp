// Many small dense matrices in 16 bits, the *patches*, and the vectors that they act on. Restriction, prolongation and
// every part of a coarse operator are such products.
#pragma once

#include "fields/fermion_data.hpp"

namespace kdslash {

// Coarse fields and the vectors that patches act on are stored in records of three numbers.
using Triples = Fermions<Precision::Single, 3>;
using Triple = Vector<float, 3>;

inline Teams teams_for(std::int64_t tasks) { return {static_cast<int>(tasks), DeviceTraits::gpu ? 128 : 1}; }

// A patch lies column after column. A thread takes a *strip* of consecutive rows, which is one load from each column: a
// pack on a GPU, and a vector on a host.
class Patches {
 public:
  static constexpr int lanes = std::min(simd_lanes<Precision::Single>, 8);
  static constexpr int strip_reals = DeviceTraits::gpu ? 4 : 1;
  static constexpr int strip_rows = strip_reals * lanes;
  using Real = Lanes<float, lanes>;
  using Strip = Vector<Real, strip_reals>;

  // Rows and columns are multiples of 3.
  Patches(const std::string& label, std::int64_t count, int rows, int columns)
      : rows_(rows),
        padded_((rows + strip_rows - 1) / strip_rows * strip_rows),
        columns_(columns),
        words_(label, count * padded_ * columns),
        scales_(label + "::scales", count) {}

  KDSLASH_INLINE int rows() const { return rows_; }
  KDSLASH_INLINE int strips() const { return padded_ / strip_rows; }
  KDSLASH_INLINE int columns() const { return columns_; }
  KDSLASH_INLINE float scale(std::int64_t patch) const { return scales_(patch); }

  // It is yet to be multiplied by the patch's scale.
  KDSLASH_INLINE Strip load(std::int64_t patch, int strip, int column) const {
    Array<Lanes<std::uint32_t, lanes>, strip_reals> words;
    load_aligned<sizeof words, Reuse::Likely>(&words, &at(patch, strip * strip_rows, column));
    Strip values;
    KDSLASH_UNROLL
    for (int i = 0; i < strip_reals; ++i) {
      const auto reals = Number::decode<lanes>({{words[i]}}).value;
      values[i] = {reals[0], reals[1]};
    }
    return values;
  }

  KDSLASH_INLINE Complex<float> operator()(std::int64_t patch, int row, int column) const {
    const auto reals = Number::decode<1>({{at(patch, row, column)}}).value;
    return scale(patch) * Complex<float>{reals[0], reals[1]};
  }

  // Sets every element to element(patch, row, column).
  template <class Element>
  void fill(const Element& element) const {
    const Patches self = *this;
    Kokkos::parallel_for(
        "kdslash::multigrid::fill", teams_for(static_cast<std::int64_t>(scales_.size())),
        KOKKOS_LAMBDA(const Team& team) {
          const std::int64_t patch = team.league_rank();
          const auto elements = Kokkos::TeamThreadRange(team, self.rows_ * self.columns_);
          float largest = 0;
          Kokkos::parallel_reduce(
              elements,
              [&](int i, float& most) {
                const Complex<float> z = element(patch, i % self.rows_, i / self.rows_);
                most = larger(most, larger(magnitude(z.re), magnitude(z.im)));
              },
              Kokkos::Max<float>(largest));
          const float factor = largest > 1e-30F ? 1 / largest : 0;
          Kokkos::parallel_for(elements, [&](int i) {
            const Complex<float> z = factor * element(patch, i % self.rows_, i / self.rows_);
            self.at(patch, i % self.rows_, i / self.rows_) = Number::encode<1>({{z.re, z.im}})[0];
          });
          if (team.team_rank() == 0) self.scales_(patch) = largest;
        });
  }

 private:
  using Number = Records<Precision::Half, 2, Span::Unit>;

  KDSLASH_INLINE std::uint32_t& at(std::int64_t patch, int row, int column) const {
    return words_.data()[(patch * columns_ + column) * padded_ + row];
  }

  int rows_;
  int padded_;
  int columns_;
  View<std::uint32_t*> words_;
  View<float*> scales_;
};

// Where a vector lies, for all its sources.
struct Operand {
  Triples field;
  int first = 0;
  int stride = 1;  // between records, of which the source is fastest

  // A triple that it lacks counts as zero.
  KDSLASH_INLINE static bool has(int /*triple*/) { return true; }
  KDSLASH_INLINE Triple load(int record) const {
    return field.load_scaled<1, Reuse::Fresh>(first + record * stride).value;
  }
  KDSLASH_INLINE void store(int record, const Triple& value) const {
    field.store<1, Reuse::Likely>(first + record * stride, value);
  }
};

// The sites of a coarse field, on whichever parities it holds.
class CoarseSites {
 public:
  CoarseSites() = default;
  explicit CoarseSites(const FermionField& field)
      : even_(field.data().span(0)), odd_(field.data().span(1)), layout_(field.data().layout) {}

  // From record `record` of the site on.
  KDSLASH_INLINE Operand at(const Point& p, int record = 0) const {
    const Triples half = parity_of(p) == 0 ? even_ : odd_;
    return {half, half.index(layout_.place(p, record)), layout_.lanes};
  }

 private:
  Triples even_, odd_;
  Layout layout_ = {};
};

}  // namespace kdslash
