// X† Y. Each thread keeps a square *patch* of it in its registers, and sums over one *strand* of the rows.
#include "blocks/columns.hpp"

namespace kdslash {
namespace {

constexpr int busy_threads = 1 << 16;  // on a GPU

template <class Columns>
struct PatchSums {
  static constexpr int side = sizeof(typename Columns::Entry) > 8 * sizeof(typename Columns::Real) ? 2 : 4;

  Columns x, y;
  bool upper;  // whether only the patches on and above the diagonal are wanted
  int patches = upper ? patches_of(x.count, side) * (patches_of(x.count, side) + 1) / 2
                      : patches_of(x.count, side) * patches_of(y.count, side);
  // A host's strands are runs of rows, which stay in its cache from patch to patch. Several keep sums of floats short.
  int strands = DeviceTraits::gpu ? patches_of(busy_threads, patches* DeviceTraits::warp) * DeviceTraits::warp
                                  : static_cast<int>(std::min<std::int64_t>(64, x.rows / 64 + 1));
  double* partials = nullptr;  // [element of X† Y, its two reals, strand]

  KDSLASH_INLINE void operator()(std::int64_t item) const {
    // Neighbouring threads read neighbouring bytes.
    constexpr bool by_strand = Columns::side_by_side || !DeviceTraits::gpu;
    const int strand = static_cast<int>(by_strand ? item / patches : item % strands);
    int patch = static_cast<int>(by_strand ? item % patches : item / strands), first_y = 0;
    for (; patch * side >= (upper ? first_y + side : x.count); first_y += side)
      patch -= upper ? first_y / side + 1 : (x.count + side - 1) / side;
    const int first_x = patch * side;

    // A patch may reach past the last vector, and then repeats it.
    Array<decltype(x.column(0)), side> left, right;
    KDSLASH_UNROLL
    for (int j = 0; j < side; ++j) {
      left[j] = x.column(first_x + j < x.count ? first_x + j : x.count - 1);
      right[j] = y.column(first_y + j < y.count ? first_y + j : y.count - 1);
    }
    auto sums = zeros<typename Columns::Real, side * side>();
    const std::int64_t end = DeviceTraits::gpu ? x.rows : x.rows * (strand + 1) / strands;
    for (std::int64_t row = DeviceTraits::gpu ? strand : x.rows * strand / strands; row < end;
         row += DeviceTraits::gpu ? strands : 1)
      add_row(sums, left, right, row);

    KDSLASH_UNROLL
    for (int i = 0; i < side * side; ++i) {
      const int j = first_x + i % side, k = first_y + i / side;
      if (j >= x.count || k >= y.count) continue;
      Sums<2> total = {};
      total.add(0, sums[i]);
      for (int part = 0; part < 2; ++part)
        partials[(2 * (j + std::int64_t{x.count} * k) + part) * strands + strand] = total[part];
    }
  }

  KDSLASH_INLINE void add_row(auto& sums, const auto& left, const auto& right, std::int64_t row) const {
    Array<typename Columns::Entry, side> of_x, of_y;
    KDSLASH_UNROLL
    for (int j = 0; j < side; ++j) {
      of_x[j] = x.load(left[j], row);
      of_y[j] = y.load(right[j], row);
    }
    KDSLASH_UNROLL
    for (int i = 0; i < side * side; ++i) {
      for_each_element(of_x[i % side],
                       [&](int n, const auto& z) KDSLASH_INLINE_LAMBDA { sums[i].add(conj(z), of_y[i / side][n]); });
    }
  }
};

// A team adds up the strands of one real. With `upper`, those below the diagonal become zero.
void add_strands(double* totals, const double* partials, int strands, int rows, int columns, bool upper) {
  Kokkos::parallel_for(
      "kdslash::matrix::total",
      lightweight(Teams(2 * rows * columns, DeviceTraits::gpu ? DeviceTraits::team_limit : 1)),
      KOKKOS_LAMBDA(const Team& team) {
        const int real = team.league_rank();
        const bool wanted = !upper || real / 2 % rows <= real / 2 / rows;
        double total = 0;
        Kokkos::parallel_reduce(
            Kokkos::TeamThreadRange(team, wanted ? strands : 0),
            [&](int strand, double& sum) { sum += partials[std::int64_t{real} * strands + strand]; }, total);
        if (team.team_rank() == 0) totals[real] = total;
      });
}

template <class Columns>
void add_overlaps(DenseMatrix& result, const Columns& x, const Columns& y, bool upper) {
  PatchSums<Columns> sums = {x, y, upper};
  const std::size_t reals = 2 * result.elements.size();
  double* const totals = work_space<double>(reals * (sums.strands + 1));
  sums.partials = totals + reals;
  Kokkos::parallel_for("kdslash::matrix::overlaps", lightweight(Range(0, std::int64_t{sums.strands} * sums.patches)),
                       sums);
  add_strands(totals, sums.partials, sums.strands, x.count, y.count, upper);
  std::vector<std::complex<double>> own(result.elements.size());
  const Waiting waiting;  // the device may be waiting for a neighbour's face
  copy_to_host(reinterpret_cast<double*>(own.data()), totals, reals);
  std::ranges::transform(result.elements, own, result.elements.begin(), std::plus());
}

}  // namespace

DenseMatrix overlaps_of_alike(const Vectors& x, const Vectors& y, Known known) {
  const FermionField& first = x.fields.front();
  const bool upper = known == Known::Hermitian;
  DenseMatrix result(x.size, y.size);
  for (const int parity : parities_of(first)) {
    if (x.sources > 1) {
      with_lanes_of(first, [&]<Precision precision, int count, int lanes>() {
        if constexpr (precision != Precision::Half)
          add_overlaps<SourceColumns<precision, count, lanes>>(result, {x, parity}, {y, parity}, upper);
      });
    } else {
      with_floats(first, [&]<Precision precision>() {
        add_overlaps<FieldColumns<precision>>(result, {x.fields, parity}, {y.fields, parity}, upper);
      });
    }
  }
  sum_in_place(first.lattice().comm(), result.elements.data(), 2 * result.elements.size());
  return result;
}

double overlaps_memory(int count) {
  const double in_patches = DeviceTraits::gpu ? 16.0 * busy_threads : 0;
  return (in_patches + (DeviceTraits::gpu ? DeviceTraits::warp + 1.0 : 65) * count * count) * sizeof(Complex<double>);
}

}  // namespace kdslash
