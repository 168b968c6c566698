// Decides when a Solver turns to multigrid, and when that improves its null vectors.
#pragma once

#include "krylov/iteration.hpp"
#include "krylov/systems.hpp"

namespace kdslash {

class Multigrid;

// Whether a Solver with these options may come to use multigrid. Collective.
bool may_use_multigrid(const Lattice& lattice, const Action& action, const OperatorOptions& options,
                       const SolverOptions& solver);

// It counts work and never reads a clock, so that a run repeats bit for bit. Every call is collective.
class MultigridChoice {
 public:
  // The operators and their exact system must outlive it. If multigrid is asked for by name, this sets it up.
  MultigridChoice(const Operators& operators, const IteratedSystem& exact, const SolverOptions& options);
  ~MultigridChoice();
  MultigridChoice(const MultigridChoice&) = delete;
  MultigridChoice& operator=(const MultigridChoice&) = delete;

  // Multigrid's iterations or the `usual` ones, for the next correction. It sets the tally's method and patience.
  Iteration& choose(Tally& tally, Iteration& usual);
  // After that correction, which took so many steps.
  void account(Tally& tally, int steps);

  // For after a change of the operators.
  void follow_parameters();
  void forget();

  double setup_seconds() const { return seconds_; }
  std::vector<Level> levels() const;

 private:
  bool may_turn();
  void set_up(const std::function<void()>& work);

  const Operators& operators_;
  const IteratedSystem& exact_;
  SolverOptions options_;
  std::optional<bool> may_turn_;
  double wasted_ = 0;  // applications to one source that multigrid would have saved so far
  int improvements_ = 0;
  double seconds_ = 0;
  std::unique_ptr<Multigrid> multigrid_;
  std::optional<IteratedSystem> outer_;  // of GCR's steps
  std::optional<Iteration> iteration_;
};

}  // namespace kdslash
