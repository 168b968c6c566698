// Small dense matrices on the host, whose algebra is that of BLAS and LAPACK.
#pragma once

#include <mpi.h>

#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

namespace kdslash {

struct DenseMatrix {
  int rows;
  int columns;
  std::vector<std::complex<double>> elements;  // column after column

  DenseMatrix(int row_count, int column_count)
      : rows(row_count), columns(column_count), elements(static_cast<std::size_t>(rows) * columns) {}

  std::complex<double>& operator()(int row, int column) { return elements[row + std::int64_t{rows} * column]; }
  std::complex<double> operator()(int row, int column) const { return elements[row + std::int64_t{rows} * column]; }
};

DenseMatrix operator*(const DenseMatrix& a, const DenseMatrix& b);
DenseMatrix operator-(DenseMatrix a);
DenseMatrix adjoint(const DenseMatrix& a);

// a = U† U, with U upper triangular.
struct Cholesky {
  DenseMatrix u;
  DenseMatrix inverse;  // of U
};

struct Eigensystem {
  std::vector<double> values;  // rising
  DenseMatrix vectors;         // as columns
};

// These read the upper triangles of Hermitian matrices. Every rank gets the answer of rank 0, since two processors may
// round differently, and so choose different phases. They throw if a matrix is not finite. Collective.

// Empty, and without an error, unless each column has at least this `share` of its square outside the span of those
// before it.
std::optional<Cholesky> cholesky_of(MPI_Comm comm, DenseMatrix a, double share);
// Several times as fast as with the vectors.
std::vector<double> eigenvalues_of(MPI_Comm comm, const DenseMatrix& a);
// a v = λ b v with v† b v = 1, for a positive definite b, which by default is 1.
Eigensystem eigensystem_of(MPI_Comm comm, const DenseMatrix& a, std::optional<DenseMatrix> b = std::nullopt);
// Of a real symmetric tridiagonal matrix. The last of `beside` is not read.
Eigensystem eigensystem_of(MPI_Comm comm, std::vector<double> diagonal, std::vector<double> beside);

}  // namespace kdslash
