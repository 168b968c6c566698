// Adaptive aggregation multigrid, as a preconditioner of a Wilson-type DiracSystem. docs/multigrid.md explains it.
#pragma once

#include "krylov/precisions.hpp"
#include "multigrid/cycle.hpp"
#include "multigrid/null_vectors.hpp"

namespace kdslash {

// Every call is collective.
class Multigrid {
 public:
  // Does the set-up, or starts from `solver.setup`, and calls `solver.progress` now and then. `operators` must outlive
  // it.
  Multigrid(const Operators& operators, const SolverOptions& solver);

  // For after a change of the operators' links or parameters. Any but one of mass and twist makes it stale.
  void follow(bool new_links);
  bool is_stale() const { return stale_; }
  // Fits the null vectors to the operators, or finds new ones if they are too far off, and builds the levels anew.
  void refresh();
  // Improves the null vectors with the cycle itself, and builds the levels anew.
  void improve();
  int improvements() const { return improvements_; }  // since the set-up

  // The cycle for M or M†, with the operators' sources. It lasts until the next call of any function here.
  Cycle& cycle(Dagger dagger);
  std::vector<Level> levels() const;
  // The finest level's null vectors are all that it writes. The rest follows from them, on any grid.
  void save(const std::filesystem::path& path) const;

 private:
  // What the levels were built for.
  struct Physics {
    double kappa, twist, anisotropy;
    CloverCoefficients clover;
  };

  Physics present() const;
  FineSystem setup_system() const;
  void start_anew();
  // Into the operators' frame, or out of it.
  void rotate(NullVectors& vectors, Dagger out_of_frame) const;
  void build(const FineSystem& fine);
  // Sets the coarse operators' shifts for the present parameters.
  Relation relate(Dagger dagger);

  const Operators& operators_;
  MultigridOptions options_;
  std::function<void()> progress_;
  std::vector<Gathering> coarse_;     // the levels below the finest
  std::vector<NullVectors> vectors_;  // of each level but the last
  std::vector<std::unique_ptr<Coarsening>> coarsenings_;
  Physics built_ = {};
  bool stale_ = false;
  int improvements_ = 0;
  Dagger dagger_ = Dagger::No;  // of these two
  std::optional<FineSystem> system_;
  std::optional<Cycle> cycle_;
};

}  // namespace kdslash
