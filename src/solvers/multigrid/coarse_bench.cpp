#include "multigrid/coarse_bench.hpp"

#include "fields/range.hpp"
#include "multigrid/coarse_system.hpp"
#include "multigrid/levels.hpp"

namespace kdslash {
namespace {

// It prolongs onto one parity.
Transfer random_transfer(const FineSystem& fine, Sites parity) {
  const Lattice lattice = fine.sloppy().dirac().lattice();
  const MultigridOptions usual;
  return {coarsened(lattice, choose_blocks(geometry_of(lattice), usual).front()), usual.vectors, parity,
          fine.make_whole(), [](FermionField& x, int first) { fill_random(x, first); }};
}

}  // namespace

struct CoarseBench::Parts {
  CoarseOperator matrices;
  CoarseSystem system;
  FermionField x = system.make_whole(), out = system.make_whole(), expected = system.make_whole();

  Parts(const FineSystem& fine, const Transfer& onto_even)
      : matrices(fine, onto_even), system(matrices, fine.exact().sources()) {
    fill_random(x, 1);
    FermionField px = fine.make_whole(), product = fine.make_whole();
    FermionField even = px.part(Sites::Even), odd = px.part(Sites::Odd);
    onto_even.prolong(even, x, onto_even.make_buffer(even));
    random_transfer(fine, Sites::Odd).prolong(odd, x, onto_even.make_buffer(odd));
    fine.apply_whole(product, px);
    onto_even.restrict_to(expected, product, onto_even.make_buffer(product));
  }
};

CoarseBench::CoarseBench(const Operator& dirac) {
  const FineSystem fine(dirac, dirac);
  parts_ = std::make_unique<Parts>(fine, random_transfer(fine, Sites::Even));
}

CoarseBench::~CoarseBench() = default;

void CoarseBench::apply() { parts_->system.apply_whole(parts_->out, parts_->x); }

void CoarseBench::forget() { fill_random(parts_->out, 2); }

double CoarseBench::local_error() const {
  FermionField difference = parts_->system.make_whole();
  combine(difference, {{{1}, parts_->out}, {{-1}, parts_->expected}});
  return largest_local_real(difference) / largest_real(parts_->expected);
}

}  // namespace kdslash
