// Even-odd preconditioned Krylov solvers, and the pion correlator. Every call is collective.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kdslash/eigen.hpp"

namespace kdslash {

// Cg runs on the normal equations, or for staggered fermions on the Schur operator itself. In BlockCg, the sources
// share one Krylov space. Gcr is flexible GCR, and Multigrid is that with a multigrid cycle as its preconditioner.
enum class Method : std::uint8_t { Cg, BiCgStab, Gcr, BlockCg, Multigrid };

inline Choices<Method> choices_of(Method) {
  using enum Method;
  return {{"cg", Cg}, {"bicgstab", BiCgStab}, {"gcr", Gcr}, {"block-cg", BlockCg}, {"multigrid", Multigrid}};
}

std::vector<Method> all_methods();
std::string_view name(Method method);
// The one that a solver starts with unless it is told otherwise: BiCgStab for Wilson and Clover, else Cg.
Method default_method(const Action& action);
// Only Cg and BlockCg apply to the 5D operators, whose spectrum surrounds the origin, and nothing applies to Covdev.
// Multigrid is for Wilson, Clover, TwistedMass and TwistedClover.
bool has_method(const Action& action, Method method);

inline constexpr int max_levels = 6;

// For experts. The defaults need no tuning.
struct MultigridOptions {
  int levels = 0;  // the lattice itself included; 0 chooses
  std::optional<Extents> block = std::nullopt;
  int vectors = 24;
  int smoothing = 8;
  int rounds = 0;

  bool operator==(const MultigridOptions&) const = default;
};

void list_options(MultigridOptions& o, const auto& option) {
  option("mg-levels", o.levels, "Multigrid's levels; 0 chooses them", 0, max_levels);
  option("mg-block", o.block, "Its blocks on the finest level; by default nearest to 4x4x4x4", 1, max_extent);
  option("mg-vectors", o.vectors, "Its null vectors on each level, a multiple of 3", 3, 48);
  option("mg-smoothing", o.smoothing, "Its smoothing steps in a cycle", 1, 16);
  option("mg-rounds", o.rounds, "Rounds in which its set-up improves the null vectors", 0, 20);
}

// As `max_iterations`: a solve goes on for as long as its residual keeps falling.
inline constexpr int no_limit = std::numeric_limits<int>::max();

struct SolverOptions {
  double tolerance = 1e-10;  // on the true residual |b - M x| / |b|
  int max_iterations = no_limit;
  // Without one it is default_method, which gives way to Multigrid when the work ahead repays the set-up.
  std::optional<Method> method = std::nullopt;
  // Of the iterations. By default, the fastest precision and compression that the links allow. Either way the result is
  // corrected in double, and so are the iterations done if a narrower precision turns out to be too narrow.
  std::optional<Precision> sloppy = std::nullopt;
  std::function<void(int iteration, double residual)> progress = nullptr;
  // Set-up finds so many of the lowest modes of the system that is iterated, and the default method becomes Cg.
  int deflate = 0;
  // In place of that, modes from lowest_modes with Form::Schur or from another Solver. Those of other links or
  // parameters are refused, but staggered ones serve every mass.
  std::optional<Modes> modes = std::nullopt;
  MultigridOptions multigrid = {};
  // A saved set-up to start from, or an array of modes from write_fermions. With `deflate`, its first so many modes.
  // Modes of other links are refused, and multigrid is refreshed for them. It may be of any grid of ranks.
  std::filesystem::path setup = {};
  // The set-up goes there whenever it has been made or changed. Without modes, the default method becomes Multigrid.
  std::filesystem::path save_setup = {};
};

void list_options(SolverOptions& o, const auto& option) {
  option("tolerance", o.tolerance, "Bound on the true residual |b - Mx| / |b|", above_zero);
  option("max-iterations", o.max_iterations, "Give up after this many; by default only when it gets no further", 1);
  option("solver", o.method, "The method; auto starts with bicgstab or cg, and may take block-cg or turn to multigrid",
         "auto");
  option("sloppy", o.sloppy, "Precision of the iterations, which rises if it must", "auto");
  option("deflate", o.deflate, "Find so many low modes first, and take them out of every solve", 0, max_modes);
  option("setup", o.setup, "Start from this saved set-up, or from the array of eigen --out");
  option("save-setup", o.save_setup, "Keep the modes, or else the set-up of multigrid");
  list_options(o.multigrid, option);
}

// What one call of a Solver solves. By default that is M x = b.
struct SolveTask {
  // Form::Schur solves S x = b on the sites of options.parity. Fields may hold those alone; the others of x become
  // zero, and a source that lies wholly there is refused.
  Form form = Form::Full;
  Dagger dagger = Dagger::No;
  // In place of those, (S† S + shift) x = b for each shift; for staggered fermions, (S + shift) x = b.
  std::vector<double> shifts = {};
  // Or M x = b for staggered fermions of each mass, in place of the action's.
  std::vector<double> masses = {};
  std::vector<double> tolerances = {};  // one for each solution, in place of the solver's
  bool from_guess = false;              // whether each x holds one. No x is left worse than its guess

  // The number of shifts or masses.
  int several() const { return static_cast<int>(shifts.size() + masses.size()); }
  int solutions() const { return several() > 0 ? several() : 1; }
};

void list_options(SolveTask& o, const auto& option) {
  option("shifts", o.shifts, "Solve (S^dagger S + shift) x = b with S the schur form; S + shift if staggered");
  option("masses", o.masses, "Staggered masses in place of the one mass, solved together");
  option("tolerances", o.tolerances, "One for each shift or mass, in place of the one tolerance", above_zero);
}

struct SourceResult {
  bool converged = false;
  int iterations = 0;
  double residual = 0;
};

// Of multigrid, from the finest on.
struct Level {
  Extents lattice;
  int vectors;       // from which the next level is made; 0 on the last
  int ranks = 1;     // that hold it between them
  int copies = 1;    // of a small level, so that every rank takes part in one
  double bytes = 0;  // that the set-up keeps for it on each rank
};

// x is a solution only if `converged` says so.
struct [[nodiscard]] SolveResult {
  bool converged = false;
  int iterations = 0;   // of all sources
  double residual = 0;  // true, recomputed in double; of several sources, the worst
  double seconds = 0;
  double bytes = 0;                        // compulsory memory traffic of all ranks
  std::string failure;                     // why it did not converge
  std::vector<SourceResult> sources = {};  // with several shifts or masses, all sources of each in turn
  bool changed_method = false;             // the method stalled and Cg went on, which a warning says too
  double flops = 0;                        // of the iterations' Schur operators, as docs/operators.md counts them
  Precision sloppy = Precision::Double;    // the narrowest in which it iterated
  bool raised_precision = false;           // that was too narrow, and it went on in double
  double setup_seconds = 0;                // that the solver has spent on modes or levels so far; not part of `seconds`
  Method method = Method::Cg;              // the last that was used
  std::vector<Level> levels = {};          // if multigrid was
  std::optional<LinkPrecision> link_precision = std::nullopt;  // if it iterated on narrow links
};

// Adds one solve to the totals of several, which keep the first failure.
void accumulate(SolveResult& total, const SolveResult& one);

class Solver {
 public:
  // `options.precision` must be Double. Several sources iterate together, each to its own tolerance. `usual` is what it
  // checks and sets up for now; any other task is served too.
  Solver(const GaugeField& gauge, const Action& action, const OperatorOptions& options = {},
         const SolverOptions& given = {}, const SolveTask& usual = {});

  // As for an Operator. Modes that no longer fit are found anew. Multigrid keeps its set-up for another kappa or mu.
  // For anything else the next solve refreshes that, or makes a new one if the links are far from the old.
  void set_parameters(const GaugeField& gauge, const Action& action);
  void set_links(const GaugeField& gauge);
  // For the solves that follow.
  void set_limits(double tolerance, int max_iterations);

  // Those that it deflates, to be kept or given to another solver. None if it does not.
  Modes modes() const;
  // Writes them or the set-up of multigrid, for SolverOptions::setup. On failure an existing file stays as it was.
  void save_setup(const std::filesystem::path& path) const;

  // A field of zeros that suits solve.
  FermionField make_field() const;
  // Solves M x = b, or M† x = b, from a zero guess. Failure to converge is reported, not thrown.
  SolveResult solve(FermionField& x, const FermionField& b, Dagger dagger = Dagger::No) const;
  // The same from the guess in x, which restarts a solve that failed. Neither leaves an x worse than its guess.
  SolveResult solve_from(FermionField& x, const FermionField& b, Dagger dagger = Dagger::No) const;
  // Any task. x has a field for each shift or mass: those share one run of Cg, and then each is refined in turn.
  SolveResult solve(std::span<FermionField> x, const FermionField& b, const SolveTask& task) const;
  // For a 5D action: the 4D quark from a 4D source, through a PhysicalMap.
  SolveResult solve_physical(FermionField& quark, const FermionField& source) const;

  class Impl;
  Impl& impl() const;

 private:
  std::shared_ptr<Impl> impl_;
};

// A Solver that keeps its shifts or masses.
class MultiSolver {
 public:
  static MultiSolver for_shifts(const GaugeField& gauge, const Action& action, const std::vector<double>& shifts,
                                const OperatorOptions& options = {}, const SolverOptions& solver_options = {});
  static MultiSolver for_masses(const GaugeField& gauge, const Action& action, const std::vector<double>& masses,
                                const OperatorOptions& options = {}, const SolverOptions& solver_options = {});

  void set_links(const GaugeField& gauge) { solver_.set_links(gauge); }
  void set_limits(double tolerance, int max_iterations) { solver_.set_limits(tolerance, max_iterations); }
  FermionField make_field() const { return solver_.make_field(); }
  SolveResult solve(std::span<FermionField> x, const FermionField& b) const { return solver_.solve(x, b, task_); }

 private:
  MultiSolver(const GaugeField& gauge, const Action& action, const OperatorOptions& options,
              const SolverOptions& solver_options, SolveTask task);

  SolveTask task_;
  Solver solver_;
};

// Between the fields of a 5D action and those of the 4D quark, which are double spinors on all sites.
class PhysicalMap {
 public:
  PhysicalMap(const GaugeField& gauge, const Action& action, const OperatorOptions& options = {});
  // On the solver's own links and parameters, also after they change.
  explicit PhysicalMap(const Solver& solver);

  // The b for which M x = b gives the propagator from a 4D source.
  void to_5d(FermionField& b, const FermionField& source) const;
  // P+ of the last slice and P- of the first.
  void to_4d(FermionField& quark, const FermionField& x) const;

 private:
  Operator dirac_;
};

struct [[nodiscard]] PionResult {
  std::vector<double> correlator;           // one value a slice; empty if a solve failed
  SolveResult solves;                       // totals over all solves, with the worst residual
  std::vector<int> unresolved_slices = {};  // those that are not good to 1e-6, which a warning names too
  std::vector<FermionField> propagator =
      {};  // if kept and solved: the 4D solution for each 3 spin + colour of the source
};

enum class SourceKind : std::uint8_t {
  Point,
  Wall,   // 1 on all of the point's slice
  Shell,  // (1 + weight Laplacian)^steps on the point, with the covariant Laplacian of space
};

inline Choices<SourceKind> choices_of(SourceKind) {
  return {{"point", SourceKind::Point}, {"wall", SourceKind::Wall}, {"shell", SourceKind::Shell}};
}

struct QuarkSource {
  SourceKind kind = SourceKind::Point;
  Coordinates at = {};
  double weight = 0.2;
  int steps = 5;
};

void list_options(QuarkSource& o, const auto& option) {
  option("source", o.kind, "The source");
  option("source-at", o.at, "Its site; the correlator starts on its slice", 0, max_extent - 1);
  option("source-weight", o.weight, "Of the Laplacian in each step of a shell source");
  option("source-steps", o.steps, "Steps of a shell source", 0, 10000);
}

// Slice i of a 4D field becomes the source of component `first` + i, which is 3 spin + colour. A wall lies across
// `axis`.
void fill_source(FermionField& field, const GaugeField& gauge, const QuarkSource& source, int first, int axis = 3);

struct PionOptions {
  int axis = 3;
  std::vector<double> masses = {};  // of staggered fermions, in place of the action's
  bool keep_propagator = false;
  QuarkSource source = {};  // on the unsmeared links. Its slice is the correlator's first
};

void list_options(PionOptions& o, const auto& option) {
  option("axis", o.axis, "The axis of the slices", std::vector<std::string>{"x", "y", "z", "t"});
  option("masses", o.masses, "Staggered masses in place of the one mass, solved together");
  list_options(o.source, option);
}

// The sum of |S|^2 over each slice, where M S is the source for every spin and colour. For 5D operators S is the
// physical 4D propagator. Doublets are refused. However small a slice is, its own residual is brought to 100 times the
// tolerance. There is one result for each mass, or one without any. The components of the source iterate together, as
// many as fit in memory.
[[nodiscard]] std::vector<PionResult> pion_correlators(const GaugeField& gauge, const Action& action,
                                                       const PionOptions& pion = {},
                                                       const OperatorOptions& options = {},
                                                       const SolverOptions& given = {});

}  // namespace kdslash
