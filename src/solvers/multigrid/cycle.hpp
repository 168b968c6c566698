// One multigrid cycle, an approximate inverse of a level's system: a correction from the next level, then smoothing.
#pragma once

#include "krylov/iteration.hpp"
#include "multigrid/coarse_solver.hpp"
#include "multigrid/dense_inverse.hpp"
#include "multigrid/smoother.hpp"

namespace kdslash {

// What set-up has made of one level.
struct Coarsening {
  Transfer transfer;
  CoarseOperator coarse;
  std::optional<DenseInverse> inverse;  // of the last level, where that pays

  Coarsening(const LevelSystem& finer, Transfer given) : transfer(std::move(given)), coarse(finer, transfer) {}
};

using Coarsenings = std::span<const std::unique_ptr<Coarsening>>;

// How the finest level's M relates to the coarse operators: P† M P is `factor` times theirs. For M† it is that between
// two γ5, since M†(μ) = γ5 M(−μ) γ5.
struct Relation {
  double factor = 1;
  Dagger dagger = Dagger::No;
};

// It is a K-cycle: the next level is solved roughly, with that level's own cycle as the preconditioner.
class Cycle {
 public:
  // `below` has this level's coarsening and all further ones. They and `system` must outlive it. Collective.
  Cycle(const LevelSystem& system, Coarsenings below, int smoothing, Relation relation = {});

  void apply(FermionField& z, const FermionField& r);
  // The traffic since the last call.
  double take_bytes() { return std::exchange(bytes_, 0) + (next_ ? next_->take_bytes() : 0); }

 private:
  void solve_coarse();

  const LevelSystem& system_;
  const Transfer& transfer_;
  Relation relation_;
  Smoother smoother_;
  CoarseSystem coarse_;
  std::unique_ptr<Cycle> next_;
  // One of these three solves the next level.
  std::optional<CoarseSolver> with_cycle_;
  const std::optional<DenseInverse>& inverse_;
  std::optional<Iteration> bicgstab_;
  FermionField work_ = system_.exact().make_field();
  // Two, since a prolongation would fill the padding that a restriction reads.
  Transfer::Buffer restricted_ = transfer_.make_buffer(work_), prolonged_ = transfer_.make_buffer(work_);
  FermionField coarse_b_ = coarse_.make_whole(), coarse_x_ = coarse_.make_whole(), source_ = coarse_.make_field();
  double bytes_ = 0;
};

}  // namespace kdslash
