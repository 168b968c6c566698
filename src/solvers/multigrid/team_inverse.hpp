// The inverse of one site's dense matrix, by a team.
#pragma once

#include <KokkosBatched_LU_Decl.hpp>
#include <KokkosBatched_LU_Team_Impl.hpp>
#include <KokkosBatched_Trsm_Decl.hpp>
#include <KokkosBatched_Trsm_Team_Impl.hpp>

#include "algebra/complex.hpp"

namespace kdslash {

using DenseNumber = Kokkos::complex<float>;

KDSLASH_INLINE Complex<float> from_dense(const DenseNumber& z) { return {z.real(), z.imag()}; }

// Sets `inverse` to that of the n × n matrix of element(row, column). It and `work` hold a column after another.
//
// The batched LU does not pivot, and need not: a block's Dirichlet boundaries keep its Hermitian part positive.
template <class Element>
KDSLASH_INLINE void invert_by_team(const Team& team, int n, DenseNumber* work, DenseNumber* inverse,
                                   const Element& element) {
  using namespace KokkosBatched;
  const Unmanaged<DenseNumber**> x(work, n, n), result(inverse, n, n);
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, n * n), [&](int i) {
    const int row = i % n, column = i / n;
    const Complex<float> z = element(row, column);
    x(row, column) = DenseNumber(z.re, z.im);
    result(row, column) = DenseNumber(row == column ? 1.0F : 0.0F);
  });
  team.team_barrier();
  TeamLU<Team, Algo::LU::Unblocked>::invoke(team, x);
  team.team_barrier();
  TeamTrsm<Team, Side::Left, Uplo::Lower, Trans::NoTranspose, Diag::Unit, Algo::Trsm::Unblocked>::invoke(team, 1.0F, x,
                                                                                                         result);
  team.team_barrier();
  TeamTrsm<Team, Side::Left, Uplo::Upper, Trans::NoTranspose, Diag::NonUnit, Algo::Trsm::Unblocked>::invoke(team, 1.0F,
                                                                                                            x, result);
}

}  // namespace kdslash
