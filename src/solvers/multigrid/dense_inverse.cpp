// The matrix is inverted in place by Gauss-Jordan elimination, with the block of one site as each pivot. That needs no
// search for pivots: the sites so far are a lattice with Dirichlet boundaries, which keep its spectrum from zero.
//
// Kokkos Kernels has no inverse of a large matrix without a vendor's library, so it inverts only the pivots.
#include "multigrid/dense_inverse.hpp"

#include "multigrid/coarse_system.hpp"
#include "multigrid/patch_product.hpp"
#include "multigrid/team_inverse.hpp"

namespace kdslash {
namespace {

using Dense = WideView<Complex<float>**>;

// The even sites, in the order of the matrix's blocks.
struct EvenSites {
  Layout order;
  CoarseSites sites;

  explicit EvenSites(const FermionField& field) : order(geometry_of(field.lattice()), 1), sites(field) {}
  KDSLASH_INLINE Operand operator[](int number) const { return sites.at(order.point(number, 0, 0)); }
};

// Applies the system to unit vectors, those of one chirality of a site at once.
Dense matrix_of(const CoarseOperator& coarse) {
  const int n = coarse.components(), sources = n / 2;
  const int size = static_cast<int>(coarse.lattice().local_volume()) / 2 * n;
  const Dense matrix(uninitialised("kdslash::multigrid::dense"), size, size);
  const CoarseSystem system(coarse, sources);
  FermionField in = system.make_field(), out = system.make_field();
  const EvenSites units(in), columns(out);
  const Range records(0, size / 3 * sources);
  for (int first = 0; first < size; first += sources) {
    Kokkos::parallel_for(
        "kdslash::multigrid::units", records, KOKKOS_LAMBDA(std::int64_t item) {
          const int source = static_cast<int>(item % sources), row = static_cast<int>(item / sources) * 3;
          Triple unit = {};
          KDSLASH_UNROLL
          for (int k = 0; k < 3; ++k) unit[k].re = row + k == first + source ? 1 : 0;
          units[row / n].store(row % n / 3 * sources + source, unit);
        });
    system.apply(out, in, Dagger::No);
    Kokkos::parallel_for(
        "kdslash::multigrid::columns", records, KOKKOS_LAMBDA(std::int64_t item) {
          const int source = static_cast<int>(item % sources), row = static_cast<int>(item / sources) * 3;
          const Triple values = columns[row / n].load(row % n / 3 * sources + source);
          KDSLASH_UNROLL
          for (int k = 0; k < 3; ++k) matrix(row + k, first + source) = values[k];
        });
  }
  return matrix;
}

// One step, with the pivot P in the n rows and columns from `first` on. The pivot's columns are first swapped with
// those of the unit matrix, so that they come to hold those of the inverse.
struct Elimination {
  static constexpr int thread_rows = 4, thread_columns = 8;  // the size is a multiple of both
  Dense matrix;
  int n;
  int size = static_cast<int>(matrix.extent(0));
  Dense columns{"kdslash::multigrid::pivot_columns", matrix.extent(0), static_cast<std::size_t>(n)};
  Dense rows{"kdslash::multigrid::pivot_rows", matrix.extent(0), static_cast<std::size_t>(n)};  // P⁻¹ times, transposed
  WideView<DenseNumber***> pivot{"kdslash::multigrid::pivot", columns.extent(1), columns.extent(1), 2};

  void take_pivot(int first) const {
    const Elimination e = *this;
    Kokkos::parallel_for(
        "kdslash::multigrid::swap", Range(0, std::int64_t{size} * n), KOKKOS_LAMBDA(std::int64_t i) {
          const int row = static_cast<int>(i % e.size), k = static_cast<int>(i / e.size);
          e.columns(row, k) = e.matrix(row, first + k);
          e.matrix(row, first + k) = {row == first + k ? 1.0F : 0.0F, 0};
        });
    Kokkos::parallel_for(
        "kdslash::multigrid::pivot", teams_for(1), KOKKOS_LAMBDA(const Team& team) {
          invert_by_team(team, e.n, &e.pivot(0, 0, 0), &e.pivot(0, 0, 1),
                         [&](int row, int column) { return e.columns(first + row, column); });
        });
    Kokkos::parallel_for(
        "kdslash::multigrid::pivot_rows", Range(0, std::int64_t{size} * n), KOKKOS_LAMBDA(std::int64_t i) {
          const int k = static_cast<int>(i % e.n), column = static_cast<int>(i / e.n);
          Complex<float> sum = {};
          for (int j = 0; j < e.n; ++j) sum.add(from_dense(e.pivot(k, j, 1)), e.matrix(first + j, column));
          e.rows(column, k) = sum;
        });
  }

  // The pivot's rows become `rows`, and the others lose their multiples of those.
  void eliminate(int first) const {
    const Elimination e = *this;
    const int stride = size / thread_rows;
    Kokkos::parallel_for(
        "kdslash::multigrid::eliminate", Range(0, std::int64_t{stride} * (size / thread_columns)),
        KOKKOS_LAMBDA(std::int64_t item) {
          const int top = static_cast<int>(item % stride), left = static_cast<int>(item / stride) * thread_columns;
          auto sums = zeros<float, thread_rows * thread_columns>();
          for (int k = 0; k < e.n; ++k) {
            const Complex<float>*const down = &e.columns(top, k), *const across = &e.rows(left, k);
            KDSLASH_UNROLL
            for (int i = 0; i < thread_rows * thread_columns; ++i)
              sums[i].add(down[std::ptrdiff_t{i % thread_rows} * stride], across[i / thread_rows]);
          }
          KDSLASH_UNROLL
          for (int i = 0; i < thread_rows * thread_columns; ++i) {
            const int row = top + i % thread_rows * stride, column = left + i / thread_rows;
            Complex<float>& element = e.matrix(row, column);
            element = row >= first && row < first + e.n ? e.rows(column, row - first) : element - sums[i];
          }
        });
  }
};

void invert_into(const Patches& patches, const Dense& matrix) {
  const Elimination elimination = {matrix, patches.rows()};
  for (int first = 0; first < elimination.size; first += elimination.n) {
    elimination.take_pivot(first);
    elimination.eliminate(first);
  }
  const int n = elimination.n, sites = elimination.size / n;
  patches.fill(KOKKOS_LAMBDA(std::int64_t patch, int row, int column) {
    return matrix(patch / sites * n + row, patch % sites * n + column);
  });
}

// A task is a site, and so is each of its parts.
struct DenseProduct {
  EvenSites out, in;
  int sources;

  KDSLASH_INLINE static bool wanted(int /*task*/) { return true; }
  KDSLASH_INLINE std::int64_t patch(int task, int part) const { return std::int64_t{task} * in.order.groups + part; }
  KDSLASH_INLINE Operand operand(int /*task*/, int part) const { return in[part]; }
  KDSLASH_INLINE void store(int task, int triple, int source, const Triple& value) const {
    out[task].store(triple * sources + source, value);
  }
};

}  // namespace

DenseInverse::DenseInverse(const CoarseOperator& coarse)
    : patches_("kdslash::multigrid::dense_inverse",
               coarse.lattice().local_volume() * coarse.lattice().local_volume() / 4, coarse.components(),
               coarse.components()) {
  invert_into(patches_, matrix_of(coarse));
}

double DenseInverse::apply(FermionField& x, const FermionField& b) const {
  const DenseProduct job = {EvenSites(x), EvenSites(b), x.shape().slices};
  const int sites = job.in.order.groups;
  multiply_patches("kdslash::multigrid::dense", patches_, job, sites, sites, job.sources);
  return 4 * std::pow(sites * patches_.rows(), 2);
}

}  // namespace kdslash
