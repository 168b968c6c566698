// The equations of a Dirac operator: M x = b, its Schur form, and those with a shift or another mass.
#pragma once

#include "multigrid/multigrid.hpp"
#include "solve/low_spectrum.hpp"
#include "solve/narrow_solver.hpp"
#include "solve/shared_run.hpp"

namespace kdslash {

class Solver::Impl : public Equation {
 public:
  Impl(LinkSource& links, const Action& action, const OperatorOptions& storage, const SolverOptions& solver,
       const SolveTask& usual);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  // One result for each shift or mass.
  std::vector<SolveResult> solve(std::span<FermionField> x, const FermionField& b, const SolveTask& task);
  // Becomes the equation of one solution of a task.
  void select(const SolveTask& task, int solution = 0);
  void set_parameters(const GaugeField& gauge, const Action& action);
  void set_links(const GaugeField& gauge);
  void save_setup(const std::filesystem::path& path);

  Plan plan() override;
  double apply(FermionField& out, const FermionField& in) override;
  Effort correct(FermionField& correction, FermionField& r, const Stage& stage, Demand demand) override;
  bool complete(FermionField& x, FermionField& b) override;
  void describe_setup(SolveResult& result) const override;

  SolverOptions options;
  bool may_turn;   // to multigrid
  bool may_block;  // whether BlockCg may take the place of Cg
  Operators operators;
  std::optional<Deflation> deflation;

 private:
  void check_task(std::span<FermionField> x, const FermionField& b, const SolveTask& task) const;
  std::vector<SolveResult> run_shared(std::span<FermionField> x, const FermionField& b, const SolveTask& task);
  void change(LinkSource& links, const Action& action, const Operators::Prepare& prepare);
  void set_up_multigrid(int improvements);
  Iteration& iteration_for(const Stage& stage);
  const LowSpectrum& low_spectrum();
  void warm_up();
  bool deflates() const { return deflation && deflation->recipe() == exact_.recipe; }

  Action action_;
  SolveTask usual_;

  // The selected equation, with the role and the recipe of `exact_`.
  Form form_ = Form::Full;
  double shift_ = 0;
  std::optional<double> mass_;
  DiracSystem exact_;
  FermionField spare_ = make_field();

  std::unique_ptr<Multigrid> multigrid_;
  double multigrid_seconds_ = 0;
  double wasted_ = 0;  // as in Circumstances

  // The last stage keeps its fields, and on a GPU its graph, for the next solve.
  std::tuple<Method, Width, Aid, bool> kept_ = {};
  std::optional<DiracSystem> iterated_;
  std::optional<Iteration> iteration_;
  std::optional<NarrowSolver> narrow_;
  std::optional<SharedRun> shared_;
  std::optional<LowSpectrum> low_spectrum_;
  bool narrow_named_;
};

// Those that a Solver with these options makes. `may_turn` is as in the next.
Extras extras_for(const Extents& local, const Action& action, const OperatorOptions& options,
                  const SolverOptions& solver, const SolveTask& usual, bool may_turn);

// Whether a Solver with these options may come to use multigrid. Collective.
bool may_use_multigrid(const Lattice& lattice, const Action& action, const OperatorOptions& options,
                       const SolverOptions& solver);

}  // namespace kdslash
