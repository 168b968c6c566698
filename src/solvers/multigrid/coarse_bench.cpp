#include "multigrid/coarse_bench.hpp"

#include "fields/range.hpp"
#include "multigrid/coarse_system.hpp"
#include "multigrid/levels.hpp"

namespace kdslash {
namespace {

// It prolongs onto one parity.
Transfer random_transfer(const FineSystem& fine, const Gathering& coarse, Sites parity) {
  return {coarse, MultigridOptions().vectors, parity, fine.make_whole(),
          [](FermionField& x, int first) { fill_random(x, first); }};
}

}  // namespace

double bench_coarse(const Operator& dirac, const CoarseTimer& time) {
  const FineSystem fine(dirac, dirac);
  const Gathering level(dirac.lattice(), choose_levels(geometry_of(dirac.lattice()), {}).front());
  const Transfer onto_even = random_transfer(fine, level, Sites::Even);
  const CoarseOperator matrices(fine, onto_even);
  const CoarseSystem coarse(matrices, fine.exact().sources());
  FermionField x = coarse.make_whole(), out = coarse.make_whole(), expected = coarse.make_whole();
  fill_random(x, 1);
  time([&] { coarse.apply_whole(out, x); }, [&] { fill_random(out, 2); });

  FermionField px = fine.make_whole(), product = fine.make_whole();
  FermionField even = px.part(Sites::Even), odd = px.part(Sites::Odd);
  onto_even.prolong(even, x, onto_even.make_buffer(even));
  random_transfer(fine, level, Sites::Odd).prolong(odd, x, onto_even.make_buffer(odd));
  fine.apply_whole(product, px);
  onto_even.restrict_to(expected, product, onto_even.make_buffer(product));
  axpby(-1, expected, 1, out);
  return largest_local_real(out) / largest_real(expected);
}

}  // namespace kdslash
