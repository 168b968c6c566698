// One run of Cg that solves (A + shift) x = b for several shifts of a positive A, as far as its precision goes.
#pragma once

#include "fields/by_source.hpp"
#include "krylov/cg.hpp"

namespace kdslash {

class MultiShift : private QueuedMethod<CgState> {
 public:
  // The scalars of one shift of one source. Its residual is zeta times that of the least shift.
  struct Shift {
    double excess = 0;  // over the least shift
    double target2 = 0;
    double zeta = 1;
    double last_zeta = 1;
    double alpha = 0;
    double beta = 0;
    int iterations = 0;
    bool active = true;
    bool moves = false;
  };

  // `refined_in` is the precision in which each shift will go on alone.
  MultiShift(const LinearOperator& sloppy, int shifts, Precision refined_in);

  int shifts() const { return static_cast<int>(solutions_.size()); }
  // Brings each shift's residual to its `targets` times |b|, or as near as is of use. Each shift's account gets its
  // iterations, and the first gets the traffic.
  std::vector<SolveResult> solve(const FermionField& b, const std::vector<double>& shifts,
                                 const std::vector<double>& targets, const SolverOptions& options);
  // Of the last solve.
  void copy_solution(FermionField& x, int shift) const { combine(x, {{sizes_, solutions_.at(shift)}}); }

 private:
  void step() override;
  void resume() override {}
  IterationCost cost() const override { return {.applications = 1, .fields = 8, .solutions = 0}; }

  // The last shift alone is faster in a narrower precision, and leaves the run if it has come less than this part of
  // its way. After a run in double that costs a restart, which any other needs anyway.
  double hand_over_;
  FermionField p_ = system_.make_field(), w_ = system_.make_field();
  std::vector<FermionField> solutions_, directions_;
  View<FermionSpan*> spans_;  // [shift, solution or direction]
  View<Shift*> of_shifts_;    // [source, shift]
  PerSource sizes_;           // of b, by which the run has divided it
};

}  // namespace kdslash
