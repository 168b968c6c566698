// Adaptive aggregation multigrid, as a preconditioner of a Wilson-type DiracSystem. docs/multigrid.md explains it.
#pragma once

#include "krylov/precisions.hpp"
#include "multigrid/cycle.hpp"

namespace kdslash {

// Every call is collective.
class Multigrid {
 public:
  // Does the set-up, and calls `solver.progress` now and then. `operators` must outlive it.
  Multigrid(const Operators& operators, const SolverOptions& solver);

  // For after a change of the operators' parameters. False if that was more than mass and twist, and needs a new
  // set-up.
  bool follow_parameters();
  // Improves the null vectors with the cycle itself, and builds the levels anew.
  void improve();
  int improvements() const { return improvements_; }  // since the set-up

  // The cycle for M or M†, with the operators' sources. It lasts until the next call of any function here.
  Cycle& cycle(Dagger dagger);
  std::vector<Level> levels() const;

 private:
  // What the levels were built for.
  struct Physics {
    double kappa, twist, anisotropy;
    CloverCoefficients clover;
  };

  Physics present() const;
  FineSystem setup_system() const;
  void find_null_vectors(const FineSystem& fine);
  void build(const FineSystem& fine);
  // Sets the coarse operators' shifts for the present parameters.
  Relation relate(Dagger dagger);
  void show_progress() const;

  const Operators& operators_;
  MultigridOptions options_;
  std::function<void(int, double)> progress_;
  std::vector<Lattice> lattices_;      // the coarse ones
  std::vector<FermionField> vectors_;  // the finest level's null vectors, on one parity
  std::vector<std::unique_ptr<Coarsening>> coarsenings_;
  Physics built_ = {};
  int improvements_ = 0;
  Dagger dagger_ = Dagger::No;  // of these two
  std::optional<FineSystem> system_;
  std::optional<Cycle> cycle_;
};

}  // namespace kdslash
