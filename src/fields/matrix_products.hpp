// A set of vectors as the columns of a tall matrix. Products with it read each field for several others at once, which
// pays for large sets. The vectors are double fields of one shape and set of sites, each a single source.
#pragma once

#include "core/dense.hpp"
#include "fields/by_source.hpp"

namespace kdslash {

// X† Y. Collective.
DenseMatrix overlaps(VectorSet x, VectorSet y);

enum class Update : std::uint8_t { Replace, Add };

// Y = X a, or Y += X a. The two sets may share fields, so that a basis is rotated in place.
void multiply(VectorSet y, Update update, VectorSet x, const DenseMatrix& a);

// What those two allocate for sets of up to `count` vectors, each of `vector_bytes`.
double matrix_product_memory(int count, double vector_bytes);

// So many vectors of zeros, each like one source of `block`.
std::vector<FermionField> make_vectors(int count, const FermionField& block, int sources,
                                       Precision precision = Precision::Double);
// Between vectors and the sources of a block, in any precisions. If they are too few, the last is repeated.
void join_sources(FermionField& block, int sources, VectorSet vectors);
void split_sources(std::span<FermionField> vectors, const FermionField& block, int sources);

}  // namespace kdslash
