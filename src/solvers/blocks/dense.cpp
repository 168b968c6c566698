#include "blocks/dense.hpp"

#include <future>

#include "core/message.hpp"

// Fortran passes the length of each string after the other arguments.
extern "C" {
void zheev_(const char* job, const char* triangle, const int* n, std::complex<double>* a, const int* a_stride,
            double* values, std::complex<double>* work, const int* work_size, double* real_work, int* status,
            std::size_t, std::size_t);
void zhegv_(const int* type, const char* job, const char* triangle, const int* n, std::complex<double>* a,
            const int* a_stride, std::complex<double>* b, const int* b_stride, double* values,
            std::complex<double>* work, const int* work_size, double* real_work, int* status, std::size_t, std::size_t);
void zgemm_(const char* form_a, const char* form_b, const int* rows, const int* columns, const int* inner,
            const std::complex<double>* factor, const std::complex<double>* a, const int* a_stride,
            const std::complex<double>* b, const int* b_stride, const std::complex<double>* of_c,
            std::complex<double>* c, const int* c_stride, std::size_t, std::size_t);
void zpotrf_(const char* triangle, const int* n, std::complex<double>* a, const int* stride, int* status, std::size_t);
void ztrtri_(const char* triangle, const char* diagonal, const int* n, std::complex<double>* a, const int* stride,
             int* status, std::size_t, std::size_t);
void dstev_(const char* job, const int* n, double* diagonal, double* beside, double* vectors, const int* stride,
            double* work, int* status, std::size_t);
}

namespace kdslash {
namespace {

// Runs routine(status) on rank 0, if `input` is finite. That can take minutes, so meanwhile it tells the others that it
// is alive, and no watchdog takes it for lost.
void call_lapack(MPI_Comm comm, const auto& input, const std::function<void(int* status)>& routine) {
  const bool root = rank_in(comm) == 0;
  auto work = std::async(root && ranks_in(comm) > 1 ? std::launch::async : std::launch::deferred, [&] {
    if (!root) return;
    if (!std::ranges::all_of(input, [](auto number) { return std::isfinite(std::real(number) + std::imag(number)); }))
      throw Error("the operator gives values that are not finite");
    int status = 0;
    routine(&status);
    if (status != 0) throw Error(concat("LAPACK failed on an eigenproblem, with status ", status));
  });
  for (int busy = 1; busy != 0; watched(MPI_Bcast, &busy, 1, MPI_INT, 0, comm))
    busy = work.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout ? 1 : 0;
  agree(comm, "", [&] { work.get(); });
}

// `job` is "V" with the vectors, and "N" without.
Eigensystem diagonalised(MPI_Comm comm, const char* job, const DenseMatrix& a, std::optional<DenseMatrix> b) {
  const int n = a.rows;
  Eigensystem result = {std::vector<double>(n), a};
  std::complex<double>* const vectors = result.vectors.elements.data();
  call_lapack(comm, a.elements, [&](int* status) {
    const int type = 1;
    const int work_size = 66 * n;  // which leaves room for LAPACK's blocks
    std::vector<std::complex<double>> work(work_size);
    std::vector<double> real_work(3 * n);
    if (!b) {
      zheev_(job, "U", &n, vectors, &n, result.values.data(), work.data(), &work_size, real_work.data(), status, 1, 1);
    } else {
      zhegv_(&type, job, "U", &n, vectors, &n, b->elements.data(), &n, result.values.data(), work.data(), &work_size,
             real_work.data(), status, 1, 1);
    }
  });
  watched(MPI_Bcast, result.values.data(), n, MPI_DOUBLE, 0, comm);
  if (*job == 'V') watched(MPI_Bcast, vectors, 2 * n * n, MPI_DOUBLE, 0, comm);
  return result;
}

}  // namespace

DenseMatrix operator*(const DenseMatrix& a, const DenseMatrix& b) {
  DenseMatrix c(a.rows, b.columns);
  const std::complex<double> one = 1, zero = 0;
  zgemm_("N", "N", &c.rows, &c.columns, &a.columns, &one, a.elements.data(), &a.rows, b.elements.data(), &b.rows, &zero,
         c.elements.data(), &c.rows, 1, 1);
  return c;
}

DenseMatrix operator-(DenseMatrix a) {
  a.elements = mapped(a.elements, std::negate());
  return a;
}

DenseMatrix adjoint(const DenseMatrix& a) {
  DenseMatrix result(a.columns, a.rows);
  for (int k = 0; k < a.columns; ++k) {
    for (int j = 0; j < a.rows; ++j) result(k, j) = std::conj(a(j, k));
  }
  return result;
}

std::optional<Cholesky> cholesky_of(MPI_Comm comm, DenseMatrix a, double share) {
  const int n = a.rows;
  DenseMatrix u(n, n);
  for (int k = 0; k < n; ++k) std::copy_n(&a(0, k), k + 1, &u(0, k));
  int status = 0;
  zpotrf_("U", &n, u.elements.data(), &n, &status, 1);
  if (status != 0) u(0, 0) = 0;
  watched(MPI_Bcast, u.elements.data(), 2 * n * n, MPI_DOUBLE, 0, comm);
  for (int k = 0; k < n; ++k) {
    if (!(std::norm(u(k, k)) > share * std::abs(a(k, k)))) return std::nullopt;
  }
  Cholesky factors = {u, u};
  ztrtri_("U", "N", &n, factors.inverse.elements.data(), &n, &status, 1, 1);
  return factors;
}

std::vector<double> eigenvalues_of(MPI_Comm comm, const DenseMatrix& a) {
  return diagonalised(comm, "N", a, std::nullopt).values;
}

Eigensystem eigensystem_of(MPI_Comm comm, const DenseMatrix& a, std::optional<DenseMatrix> b) {
  return diagonalised(comm, "V", a, std::move(b));
}

Eigensystem eigensystem_of(MPI_Comm comm, std::vector<double> diagonal, std::vector<double> beside) {
  const int n = static_cast<int>(diagonal.size());
  std::vector<double> vectors(diagonal.size() * n), work(2 * diagonal.size());
  call_lapack(comm, diagonal, [&](int* status) {
    dstev_("V", &n, diagonal.data(), beside.data(), vectors.data(), &n, work.data(), status, 1);
  });
  watched(MPI_Bcast, diagonal.data(), n, MPI_DOUBLE, 0, comm);
  watched(MPI_Bcast, vectors.data(), n * n, MPI_DOUBLE, 0, comm);
  Eigensystem result = {diagonal, {n, n}};
  std::ranges::copy(vectors, result.vectors.elements.begin());
  return result;
}

}  // namespace kdslash
