// The kernels of the block algebra, for double fields that are one vector each. They read each field for several others
// at once, which pays for large sets.
#pragma once

#include "blocks/vectors.hpp"

namespace kdslash {

// As overlaps and multiply.
DenseMatrix tall_overlaps(VectorSet x, VectorSet y);
void tall_multiply(VectorSet y, Update update, VectorSet x, const DenseMatrix& a);

// What those two allocate for sets of up to `count` vectors, each of `vector_bytes`.
double matrix_product_memory(int count, double vector_bytes);

}  // namespace kdslash
