// The outer loop of every solve. Stage after stage, it corrects x until the true residual is small enough, and keeps a
// correction only if it helps.
#pragma once

#include "krylov/iteration.hpp"
#include "solve/stages.hpp"

namespace kdslash {

// Rounding, and the errors of the modes, bring deflated modes back into the residual. So each time that has fallen by
// about this factor, the method starts again from a new guess.
inline constexpr double deflated_fall = 1e-4;

// A x = b, as the outer loop sees it. Every call is collective.
class Equation {
 public:
  // `like` is a double field of the shape of x and b, with their sites at least, which this takes over.
  Equation(const FermionField& like, int source_count);
  virtual ~Equation() = default;

  FermionField make_field() const {
    return {residual.lattice(), residual.shape(), Precision::Double, residual.sites()};
  }
  // Throws unless x and b are such fields, and two. They may hold the sites of `least` alone.
  void check(const FermionField& x, const FermionField& b, Sites least) const;

  virtual Plan plan() = 0;
  // out = A in, for the operator whose residual counts. Returns the traffic.
  virtual double apply(FermionField& out, const FermionField& in) = 0;
  // Solves A correction = r as far as the demand says. It may overwrite r.
  virtual Effort correct(FermionField& correction, FermionField& r, const Stage& stage, Demand demand) = 0;
  // Sets what follows from the rest of a guess x, and says whether there is any such part. It may overwrite b.
  virtual bool complete(FermionField& /*x*/, FermionField& /*b*/) { return false; }
  // Fills in `setup_seconds` and `levels`.
  virtual void describe_setup(SolveResult& /*result*/) const {}

  int sources;
  FermionField residual, candidate;  // the loop's work space
};

// Of the options it reads the tolerance, the limit and the progress. With `guess`, x holds one, and that is its
// account.
SolveResult refine(Equation& equation, FermionField& x, const FermionField& b, const SolverOptions& options,
                   const std::optional<SolveResult>& guess = std::nullopt);

// Refuses options that no solver takes.
void check_bounds(const SolverOptions& options);

}  // namespace kdslash
