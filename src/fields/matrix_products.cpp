// Without a vendor's BLAS, Kokkos Kernels' gemm is slow for such shapes, and it needs the vectors in one allocation and
// real and imaginary parts side by side. So these two products are our own, each thread with a tile in its registers.
#include "fields/matrix_products.hpp"

#include "core/message.hpp"
#include "fields/weighted_sum.hpp"

namespace kdslash {
namespace {

using Real = Lanes<double, simd_lanes<Precision::Double>>;
// One parity of a double field is a plain array of these, the rows of the matrix. Its padding is zero.
using Entry = Complex<Real>;

constexpr int overlap_tile = 4;                           // vectors of X, and of Y
constexpr int product_tile = DeviceTraits::gpu ? 16 : 4;  // vectors of Y
constexpr std::int64_t panel_rows = DeviceTraits::gpu ? 1 << 15 : 128;
constexpr int busy_threads = 1 << 17;  // on a GPU

struct Columns {
  View<std::uintptr_t*> starts;
  int count;
  std::int64_t rows;

  Columns(VectorSet set, int parity)
      : count(static_cast<int>(set.size())),
        rows(static_cast<std::int64_t>(set[0].data().parities.at(parity).span() * sizeof(Pack) / sizeof(Entry))) {
    const auto host = mapped(set, [&](const FermionField& field) {
      return reinterpret_cast<std::uintptr_t>(field.data().span(parity).packs);
    });
    starts = to_device("kdslash::matrix::columns", host.data(), host.size());
  }

  // A tile may reach past the last vector, and then repeats it.
  KDSLASH_INLINE Entry* operator[](int j) const {
    return reinterpret_cast<Entry*>(starts(j < count ? j : count - 1));  // NOLINT(performance-no-int-to-ptr)
  }
};

void require_columns(VectorSet x, VectorSet y) {
  for (const VectorSet set : {x, y}) {
    for (const FermionField& field : set) {
      require_same_lattice(field.lattice(), x[0].lattice());
      if (field.precision() != Precision::Double || field.shape() != x[0].shape() || field.sites() != x[0].sites())
        throw Error("a set of vectors needs double fields of one shape and set of sites");
    }
  }
}

int tiles_of(int count, int tile) { return (count + tile - 1) / tile; }

// Strand s of a tile sums over the rows s, s + strands, and so on, into partials(s, element of X† Y).
void add_overlaps(const WideView<Complex<double>**>& partials, const Columns& x, const Columns& y) {
  const int strands = static_cast<int>(partials.extent(0));
  const int x_tiles = tiles_of(x.count, overlap_tile);
  Kokkos::parallel_for(
      "kdslash::matrix::overlaps", Range(0, std::int64_t{strands} * x_tiles * tiles_of(y.count, overlap_tile)),
      KOKKOS_LAMBDA(std::int64_t item) {
        const int strand = static_cast<int>(item % strands);
        const int first_x = static_cast<int>(item / strands % x_tiles) * overlap_tile;
        const int first_y = static_cast<int>(item / strands / x_tiles) * overlap_tile;
        Array<const Entry*, overlap_tile> left, right;
        KDSLASH_UNROLL
        for (int j = 0; j < overlap_tile; ++j) {
          left[j] = x[first_x + j];
          right[j] = y[first_y + j];
        }
        auto sums = zeros<Real, overlap_tile * overlap_tile>();
        for (std::int64_t row = strand; row < x.rows; row += strands) {
          KDSLASH_UNROLL
          for (int i = 0; i < overlap_tile * overlap_tile; ++i)
            sums[i].add(conj(left[i % overlap_tile][row]), right[i / overlap_tile][row]);
        }
        KDSLASH_UNROLL
        for (int i = 0; i < overlap_tile * overlap_tile; ++i) {
          const int j = first_x + i % overlap_tile;
          const int k = first_y + i / overlap_tile;
          if (j >= x.count || k >= y.count) continue;
          Complex<double>& total = partials(strand, j + x.count * k);
          for (int lane = 0; lane < lanes_of<Real>; ++lane)
            total = total + Complex<double>{lane_of(sums[i].re, lane), lane_of(sums[i].im, lane)};
        }
      });
}

// Y may share fields with X, so each panel of rows is computed in `panel` first, as (row, vector).
void multiply_panel(const Columns& y, bool adds, const Columns& x, const View<Complex<double>*>& a, Entry* panel,
                    std::int64_t first_row) {
  const std::int64_t rows = std::min(panel_rows, x.rows - first_row);
  Kokkos::parallel_for(
      "kdslash::matrix::multiply", Range(0, rows * tiles_of(y.count, product_tile)), KOKKOS_LAMBDA(std::int64_t item) {
        const std::int64_t row = item % rows;
        const int first = static_cast<int>(item / rows) * product_tile;
        auto sums = zeros<Real, product_tile>();
        for (int j = 0; j < x.count; ++j) {
          const Entry entry = x[j][first_row + row];
          KDSLASH_UNROLL
          for (int k = 0; k < product_tile; ++k) {
            if (first + k < y.count) sums[k].add(spread<Real>(a(j + x.count * (first + k))), entry);
          }
        }
        KDSLASH_UNROLL
        for (int k = 0; k < product_tile; ++k) {
          if (first + k < y.count) panel[row + rows * (first + k)] = sums[k];
        }
      });
  Kokkos::parallel_for(
      "kdslash::matrix::store", Range(0, rows * y.count), KOKKOS_LAMBDA(std::int64_t i) {
        Entry& entry = y[static_cast<int>(i / rows)][first_row + i % rows];
        entry = adds ? entry + panel[i] : panel[i];
      });
}

}  // namespace

DenseMatrix overlaps(VectorSet x, VectorSet y) {
  DenseMatrix result(static_cast<int>(x.size()), static_cast<int>(y.size()));
  if (result.elements.empty()) return result;
  require_columns(x, y);
  const int tiles = tiles_of(result.rows, overlap_tile) * tiles_of(result.columns, overlap_tile);
  const int strands = DeviceTraits::gpu ? tiles_of(busy_threads, tiles * DeviceTraits::warp) * DeviceTraits::warp : 1;
  const WideView<Complex<double>**> partials("kdslash::matrix::partials", strands, result.elements.size());
  for (const int parity : parities_of(x[0])) add_overlaps(partials, {x, parity}, {y, parity});
  const View<Complex<double>*> totals("kdslash::matrix::totals", result.elements.size());
  Kokkos::parallel_for(
      "kdslash::matrix::total", Range(0, std::ssize(result.elements)), KOKKOS_LAMBDA(std::int64_t i) {
        Complex<double> sum = {};
        for (int strand = 0; strand < strands; ++strand) sum = sum + partials(strand, i);
        totals(i) = sum;
      });
  copy_to_host(reinterpret_cast<double*>(result.elements.data()), reinterpret_cast<const double*>(totals.data()),
               2 * totals.size());
  sum_in_place(x[0].lattice().comm(), result.elements.data(), 2 * result.elements.size());
  return result;
}

void multiply(VectorSet y, Update update, VectorSet x, const DenseMatrix& a) {
  if (x.empty() || y.empty() || a.rows != std::ssize(x) || a.columns != std::ssize(y))
    throw Error("each pair of vectors needs a factor");
  require_columns(x, y);
  const auto factors = to_device_factors(a.elements);
  for (const int parity : parities_of(x[0])) {
    const Columns from(x, parity), to(y, parity);
    const View<Pack*> panel(uninitialised("kdslash::matrix::panel"),
                            std::min(panel_rows, from.rows) * to.count * sizeof(Entry) / sizeof(Pack));
    for (std::int64_t first = 0; first < from.rows; first += panel_rows)
      multiply_panel(to, update == Update::Add, from, factors, reinterpret_cast<Entry*>(panel.data()), first);
  }
}

double matrix_product_memory(int count, double vector_bytes) {
  const double partials = DeviceTraits::gpu ? overlap_tile * overlap_tile * busy_threads : 0;
  return count * std::min<double>(panel_rows * sizeof(Entry), vector_bytes) +
         (partials + (DeviceTraits::warp + 1.0) * count * count) * sizeof(Complex<double>);
}

std::vector<FermionField> make_vectors(int count, const FermionField& block, int sources, Precision precision) {
  FieldShape shape = block.shape();
  shape.slices /= sources;
  std::vector<FermionField> vectors;
  while (std::ssize(vectors) < count) vectors.emplace_back(block.lattice(), shape, precision, block.sites());
  return vectors;
}

void join_sources(FermionField& block, int sources, VectorSet vectors) {
  if (sources == 1) return axpby(1, vectors.front(), 0, block);
  for (int i = 0; i < sources; ++i) copy_slice(block, i, i < std::ssize(vectors) ? vectors[i] : vectors.back(), 0);
}

void split_sources(std::span<FermionField> vectors, const FermionField& block, int sources) {
  if (sources == 1) return axpby(1, block, 0, vectors.front());
  for (int i = 0; i < std::ssize(vectors); ++i) copy_slice(vectors[i], 0, block, i);
}

}  // namespace kdslash
