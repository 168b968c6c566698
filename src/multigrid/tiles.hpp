// Many small dense matrices in 16 bits, the *tiles*, and the one kernel that multiplies by them. Restriction,
// prolongation and every part of a coarse operator are such products.
#pragma once

#include "fields/fermion_data.hpp"

namespace kdslash {

// Coarse fields and the vectors that tiles act on are stored in records of three numbers.
using Triples = Fermions<Precision::Single, 3>;
using Triple = Vector<float, 3>;

inline Kokkos::TeamPolicy<Space> teams_for(std::int64_t tasks) {
  return {static_cast<int>(tasks), DeviceTraits::gpu ? 128 : 1};
}

// A tile lies column after column, so that neighbouring threads, or a host's lanes, take neighbouring rows.
class Tiles {
 public:
  static constexpr int lanes = std::min(simd_lanes<Precision::Single>, 8);
  using Real = Lanes<float, lanes>;

  // Rows and columns are multiples of 3.
  Tiles(const std::string& label, std::int64_t count, int rows, int columns)
      : rows_(rows),
        padded_((rows + lanes - 1) / lanes * lanes),
        columns_(columns),
        words_(label, count * padded_ * columns),
        scales_(label + "::scales", count) {}

  KDSLASH_INLINE int rows() const { return rows_; }
  KDSLASH_INLINE int padded_rows() const { return padded_; }
  KDSLASH_INLINE int columns() const { return columns_; }
  KDSLASH_INLINE float scale(std::int64_t tile) const { return scales_(tile); }

  // So many consecutive rows, yet to be multiplied by the tile's scale.
  template <int count>
  KDSLASH_INLINE auto load(std::int64_t tile, int row, int column) const {
    const auto* const word = reinterpret_cast<const Lanes<std::uint32_t, count>*>(&at(tile, row, column));
    const auto reals = Number::decode<count>({{*word}}).value;
    return Complex<Lanes<float, count>>{reals[0], reals[1]};
  }

  KDSLASH_INLINE Complex<float> operator()(std::int64_t tile, int row, int column) const {
    return scale(tile) * load<1>(tile, row, column);
  }

  // Sets every element to element(tile, row, column).
  template <class Element>
  void fill(const Element& element) const {
    const Tiles self = *this;
    Kokkos::parallel_for(
        "kdslash::multigrid::fill", teams_for(static_cast<std::int64_t>(scales_.size())),
        KOKKOS_LAMBDA(const Team& team) {
          const std::int64_t tile = team.league_rank();
          const auto elements = Kokkos::TeamThreadRange(team, self.rows_ * self.columns_);
          float largest = 0;
          Kokkos::parallel_reduce(
              elements,
              [&](int i, float& most) {
                const Complex<float> z = element(tile, i % self.rows_, i / self.rows_);
                most = larger(most, larger(magnitude(z.re), magnitude(z.im)));
              },
              Kokkos::Max<float>(largest));
          const float factor = largest > 1e-30F ? 1 / largest : 0;
          Kokkos::parallel_for(elements, [&](int i) {
            const Complex<float> z = factor * element(tile, i % self.rows_, i / self.rows_);
            self.at(tile, i % self.rows_, i / self.rows_) = Number::encode<1>({{z.re, z.im}})[0];
          });
          if (team.team_rank() == 0) self.scales_(tile) = largest;
        });
  }

 private:
  using Number = Records<Precision::Half, 2, Span::Unit>;

  KDSLASH_INLINE std::uint32_t& at(std::int64_t tile, int row, int column) const {
    return words_.data()[(tile * columns_ + column) * padded_ + row];
  }

  int rows_;
  int padded_;
  int columns_;
  View<std::uint32_t*> words_;
  View<float*> scales_;
};

// Where a vector lies, for all its sources. One with an empty field is zero.
struct Operand {
  Triples field;
  int first = 0;
  int stride = 1;  // between records, of which the source is fastest

  KDSLASH_INLINE Triple load(int record) const { return field.load<1>(first + record * stride); }
  KDSLASH_INLINE void store(int record, const Triple& value) const {
    field.store<1, Reuse::Likely>(first + record * stride, value);
  }
};

// For each task of a job, the sum over its parts of tile × operand. A Job has:
//   wanted(task),   tile(task, part),   operand(task, part),   store(task, triple, source, value).
// A team takes one task and `width` sources, which share each element that it loads. On a GPU, groups of its threads
// take different parts, and their sums meet in scratch.
template <int width, class Job>
struct TileProduct {
  using Real = Tiles::Real;
  Tiles tiles;
  Job job;
  int parts;
  int groups;
  int sources;

  KDSLASH_INLINE void operator()(const Team& team) const {
    const int chunks = (sources + width - 1) / width;
    const int task = team.league_rank() / chunks;
    const int first_source = team.league_rank() % chunks * width;
    if (!job.wanted(task)) return;
    const int rows = tiles.padded_rows() / Tiles::lanes;
    auto* const sums = static_cast<Complex<Real>*>(team_scratch<64>(team, scratch_bytes()));  // [group, source, row]
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, groups * rows), [&](int item) {
      const int group = item / rows;
      Complex<Real>* const own = sums + group * width * rows + item % rows;
      for (int s = 0; s < width; ++s) own[s * rows] = Complex<Real>{Real{}, Real{}};
      for (int part = group; part < parts; part += groups) {
        const Operand in = job.operand(task, part);
        if (in.field.empty()) continue;
        const std::int64_t tile = job.tile(task, part);
        const auto product = multiply(tile, item % rows * Tiles::lanes, in, first_source);
        KDSLASH_UNROLL
        for (int s = 0; s < width; ++s) own[s * rows].add(broadcast<Real>(tiles.scale(tile)), product[s]);
      }
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, tiles.rows() / 3 * width), [&](int item) {
      const int s = item % width;
      if (first_source + s >= sources) return;
      Triple total = {};
      for (int group = 0; group < groups; ++group) {
        KDSLASH_UNROLL
        for (int k = 0; k < 3; ++k) {
          const int row = item / width * 3 + k;
          const Complex<Real>& sum = sums[(group * width + s) * rows + row / Tiles::lanes];
          total[k] =
              total[k] + Complex<float>{lane_of(sum.re, row % Tiles::lanes), lane_of(sum.im, row % Tiles::lanes)};
        }
      }
      job.store(task, item / width, first_source + s, total);
    });
  }

  KDSLASH_INLINE int scratch_bytes() const { return groups * width * tiles.padded_rows() * sizeof(Complex<float>); }

  KDSLASH_INLINE Vector<Real, width> multiply(std::int64_t tile, int row, const Operand& in, int first_source) const {
    // One source has a sum for each of the three columns, so that consecutive additions do not wait for each other.
    constexpr int chains = width == 1 ? 3 : 1;
    auto sums = zeros<Real, width * chains>();
    for (int triple = 0; triple < tiles.columns() / 3; ++triple) {
      Vector<Real, 3> elements;
      KDSLASH_UNROLL
      for (int k = 0; k < 3; ++k) elements[k] = tiles.load<Tiles::lanes>(tile, row, 3 * triple + k);
      KDSLASH_UNROLL
      for (int s = 0; s < width; ++s) {
        const Triple x = in.load(triple * sources + (first_source + s < sources ? first_source + s : sources - 1));
        KDSLASH_UNROLL
        for (int k = 0; k < 3; ++k) sums[s + k % chains].add(spread<Real>(x[k]), elements[k]);
      }
    }
    if constexpr (width == 1) {
      return {{{sums[0] + sums[1] + sums[2]}}};
    } else {
      return sums;
    }
  }
};

template <class Job>
void multiply_tiles(const char* label, const Tiles& tiles, const Job& job, int tasks, int parts, int sources) {
  const auto launch = [&](const auto& kernel, int width) {
    auto policy = teams_for(std::int64_t{tasks} * ((sources + width - 1) / width));
    policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam(kernel.scratch_bytes() + 64));
    Kokkos::parallel_for(label, lightweight(policy), kernel);
  };
  const int groups = DeviceTraits::gpu ? std::min(parts, 8) : 1;
  if (sources == 1) return launch(TileProduct<1, Job>{tiles, job, parts, groups, sources}, 1);
  launch(TileProduct<4, Job>{tiles, job, parts, groups, sources}, 4);
}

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
