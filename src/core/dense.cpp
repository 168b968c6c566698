#include "core/dense.hpp"

#include "core/message.hpp"

// Fortran passes the length of each string after the other arguments.
extern "C" {
void zheev_(const char* job, const char* triangle, const int* n, std::complex<double>* a, const int* a_stride,
            double* values, std::complex<double>* work, const int* work_size, double* real_work, int* info, std::size_t,
            std::size_t);
void zhegv_(const int* type, const char* job, const char* triangle, const int* n, std::complex<double>* a,
            const int* a_stride, std::complex<double>* b, const int* b_stride, double* values,
            std::complex<double>* work, const int* work_size, double* real_work, int* info, std::size_t, std::size_t);
}

namespace kdslash {
namespace {

// `job` is "V" with the vectors, and "N" without.
Eigensystem diagonalised(MPI_Comm comm, const char* job, const DenseMatrix& a, DenseMatrix* b) {
  const int n = a.rows;
  Eigensystem result = {std::vector<double>(n), a};
  std::complex<double>* const vectors = result.vectors.elements.data();
  agree(comm, "", [&] {
    if (rank_in(comm) != 0) return;
    if (!std::ranges::all_of(a.elements, [](std::complex<double> z) { return std::isfinite(z.real() + z.imag()); }))
      throw Error("the operator gives values that are not finite");
    const int type = 1;
    const int work_size = 66 * n;  // which leaves room for LAPACK's blocks
    std::vector<std::complex<double>> work(work_size);
    std::vector<double> real_work(3 * n);
    int info = 0;
    if (b == nullptr) {
      zheev_(job, "U", &n, vectors, &n, result.values.data(), work.data(), &work_size, real_work.data(), &info, 1, 1);
    } else {
      zhegv_(&type, job, "U", &n, vectors, &n, b->elements.data(), &n, result.values.data(), work.data(), &work_size,
             real_work.data(), &info, 1, 1);
    }
    if (info != 0) throw Error(concat("LAPACK failed on an eigenproblem of order ", n, ", with status ", info));
  });
  watched(MPI_Bcast, result.values.data(), n, MPI_DOUBLE, 0, comm);
  if (*job == 'V') watched(MPI_Bcast, vectors, 2 * n * n, MPI_DOUBLE, 0, comm);
  return result;
}

}  // namespace

std::vector<double> eigenvalues_of(MPI_Comm comm, const DenseMatrix& a) {
  return diagonalised(comm, "N", a, nullptr).values;
}

Eigensystem eigensystem_of(MPI_Comm comm, const DenseMatrix& a) { return diagonalised(comm, "V", a, nullptr); }

Eigensystem eigensystem_of(MPI_Comm comm, const DenseMatrix& a, DenseMatrix b) {
  return diagonalised(comm, "V", a, &b);
}

}  // namespace kdslash
