// The outer loop of every solver: it corrects x until the true residual is small enough, and keeps a correction only if
// it helps.
#pragma once

#include "krylov/tally.hpp"

namespace kdslash {

enum class Start : std::uint8_t { Zero, Guess };

// Refuses options that no solver takes.
void check_bounds(const SolverOptions& options);

class Refinement {
 public:
  // `like` is a double field of the shape and sites of x and b, which this takes over.
  Refinement(const FermionField& like, int sources, const SolverOptions& options);
  virtual ~Refinement() = default;

  int sources() const { return sources_; }
  FermionField make_field() const { return {r_.lattice(), r_.shape(), r_.precision(), r_.sites()}; }
  // Throws unless x and b are such fields, and two.
  void check(const FermionField& x, const FermionField& b) const;
  void set_limits(double tolerance, int max_iterations);
  Tally new_tally() const { return fresh_; }
  // Goes on from the iterations in `tally`.
  SolveResult solve(FermionField& x, const FermionField& b, Start start, Tally tally);

  // out = M in, for the system whose residual counts. Returns the traffic.
  virtual double apply(FermionField& out, const FermionField& in) = 0;

 protected:
  // Solves M correction = r to relative residuals of `targets`, as Iteration::solve does. It may overwrite r.
  virtual void correct(FermionField& correction, FermionField& r, const std::vector<double>& targets,
                       const std::vector<double>& scales, Tally& tally) = 0;
  // Fills in `setup_seconds` and `levels`.
  virtual void describe_setup(SolveResult& result) const = 0;

  // Corrections aim at no greater fall of the residual than this.
  double least_fall_ = 0;

 private:
  int sources_;
  Tally fresh_;
  FermionField r_;
  FermionField candidate_;
};

}  // namespace kdslash
