// Deflation: the part of a solution that lies in the lowest modes is written down at once, and Cg finds the rest as if
// those modes were not there. It is only a first guess, so poor modes cost time and never make a solution wrong.
#pragma once

#include "blocks/vectors.hpp"
#include "krylov/systems.hpp"
#include "solve/refinement.hpp"

namespace kdslash {

// The modes are those of a recipe in Role::Positive. Every call is collective.
class Deflation {
 public:
  // Finds `options.deflate` modes, or takes those of `options.modes` or `options.setup`, which may be of
  // Recipe::Schur in place of `recipe`.
  Deflation(LinkSource& links, const Operator& exact, Recipe recipe, const SolverOptions& options);

  // In double, whatever it keeps them in.
  Modes modes() const;
  void save(const std::filesystem::path& path) const;
  Recipe recipe() const { return recipe_; }
  double setup_seconds() const { return seconds_; }

  // After a change of links or parameters: keeps the modes if they still are modes, and else finds as many new ones.
  void refit(LinkSource& links);

  // Sets x to the low modes' part of (system + shift)⁻¹ b.
  void guess(FermionField& x, const FermionField& b, const DiracSystem& system, double shift) const;

  // For a multi-shift run: takes the low modes out of b, and returns how much each source had of each.
  DenseMatrix remove_from(FermionField& b) const;
  // Adds their part of the solution for one shift to x.
  void add_solution(FermionField& x, DenseMatrix amounts, double shift) const;

  // The highest eigenvalue of the modes, without a staggered mass.
  double reach() const { return eigenvalues_.empty() ? 0 : eigenvalues_.back(); }

 private:
  Vectors sources_of(const FermionField& block) const;
  bool take_if_modes(const Modes& modes);
  void take_given(const Modes& modes, const std::string& subject);
  void search(LinkSource& links);
  // Saves them, if the options ask for that.
  void keep();

  Operator exact_;
  Recipe recipe_;
  EigenOptions eigen_;
  std::filesystem::path save_to_;
  Modes modes_;
  std::vector<double> eigenvalues_;  // without the staggered 4 m², so that they serve every mass
  double seconds_ = 0;
};

// The modes that a solver with these options deflates.
int deflated_modes(const SolverOptions& options);

}  // namespace kdslash
