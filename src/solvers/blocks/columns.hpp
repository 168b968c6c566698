// What the kernels of the block algebra share: a set of vectors as the columns of a tall matrix.
//
// Without a vendor's BLAS, Kokkos Kernels' gemm is slow for such shapes, and it needs the vectors in one allocation and
// real and imaginary parts side by side. So the products are our own.
#pragma once

#include "blocks/vectors.hpp"
#include "core/message.hpp"
#include "fields/elementwise.hpp"
#include "kdslash/error.hpp"

namespace kdslash {

// Fields of floats or doubles that are one vector each. One parity of such a field is a plain array of complex numbers,
// or on a host of vectors of them. Its padding is zero.
template <Precision precision>
struct FieldColumns {
  using Real = Lanes<Scalar<precision>, simd_lanes<precision>>;
  using Entry = Vector<Real, 1>;
  static constexpr bool side_by_side = false;

  View<std::uintptr_t*> starts;
  int count;
  std::int64_t rows;

  FieldColumns(VectorSet set, int parity)
      : count(static_cast<int>(set.size())),
        rows(static_cast<std::int64_t>(set[0].data().parities.at(parity).span() * sizeof(Pack) / sizeof(Entry))) {
    const auto host = mapped(set, [&](const FermionField& field) {
      return reinterpret_cast<std::uintptr_t>(field.data().span(parity).packs);
    });
    starts = to_device("kdslash::matrix::columns", host.data(), host.size());
  }

  KDSLASH_INLINE Entry* column(int j) const {
    return reinterpret_cast<Entry*>(starts(j));  // NOLINT(performance-no-int-to-ptr)
  }
  KDSLASH_INLINE static Entry load(const Entry* column, std::int64_t row) { return column[row]; }
};

// The sources of one field. A row is a site, whose records of all sources lie side by side.
template <Precision precision, int numbers, int lanes>
struct SourceColumns {
  using Real = Lanes<Scalar<precision>, lanes>;
  using Entry = Vector<Real, numbers>;
  static constexpr bool side_by_side = true;

  Fermions<precision, numbers> field;
  int sources;
  int count;
  std::int64_t rows;

  SourceColumns(const Vectors& block, int parity)
      : field(block.fields[0].data().span(parity)),
        sources(block.sources),
        count(block.size),
        rows(block.fields[0].data().records() / lanes / sources) {}

  KDSLASH_INLINE static int column(int j) { return j; }
  KDSLASH_INLINE int index(int column, std::int64_t row) const {
    return (static_cast<int>(row) * sources + column) * lanes;
  }
  KDSLASH_INLINE Entry load(int column, std::int64_t row) const {
    return field.template load<lanes>(index(column, row));
  }
};

// Work space that is kept from call to call, since a GPU waits for its device to free any. It holds until the next
// call for the same type.
template <class T>
T* work_space(std::size_t count) {
  static View<T*> kept;
  if (!kept.is_allocated()) Kokkos::push_finalize_hook([] { kept = {}; });
  if (kept.size() < count) kept = View<T*>(uninitialised("kdslash::matrix::work"), count);
  return kept.data();
}

inline int patches_of(int count, int patch) { return (count + patch - 1) / patch; }

// Calls f.template operator()<precision>(), for fields of floats or doubles.
template <class Function>
decltype(auto) with_floats(const FermionField& field, const Function& f) {
  if (field.precision() == Precision::Double) return f.template operator()<Precision::Double>();
  return f.template operator()<Precision::Single>();
}

// The kernels, for sets of one precision and shape. They are not in 16 bits. Both are separate fields, or for the first
// both are the sources of a field.
DenseMatrix overlaps_of_alike(const Vectors& x, const Vectors& y, Known known);
void multiply_fields(VectorSet y, Update update, VectorSet x, const DenseMatrix& a);
// The most that the first allocates for so many vectors.
double overlaps_memory(int count);

}  // namespace kdslash
