// A Solver's life: its set-up, its tasks, and changes of its links and parameters.
#include "core/misuse.hpp"
#include "eigen/search.hpp"
#include "fields/range.hpp"
#include "operators/cost.hpp"
#include "saved/vector_file.hpp"
#include "solve/solver_impl.hpp"

namespace kdslash {
namespace {

void require_same_task(MPI_Comm comm, const SolveTask& task) {
  checked(task.dagger, Dagger::Yes, "Dagger");
  require_same(comm, {task.dagger == Dagger::Yes ? "dagger on" : "dagger off", concat("form ", name(task.form)),
                      task.from_guess ? "a guess" : "no guess"});
  require_same_values(comm, task);
}

// Temporal gauge changes no result, and modes would have to be rotated.
OperatorOptions storage_for(OperatorOptions options, const SolverOptions& solver) {
  if (deflated_modes(solver) > 0) options.temporal_gauge = false;
  return options;
}

// Zero would solve for such a source, but it is not what anyone means by one.
void refuse_other_parity(const FermionField& b, Sites parity, int sources, const char* what) {
  const bool even = parity == Sites::Even;
  for (int i = 0; i < sources; ++i) {
    if (largest_real(b.part(parity), i, sources) > 0 || largest_real(b, i, sources) == 0) continue;
    throw BadSetting(concat(what, " solves on the ", even ? "even" : "odd", " sites, but ",
                            sources > 1 ? concat("source ", i) : "the source",
                            " lies wholly on the others; give `parity` ", even ? "odd" : "even"));
  }
}

Sites sites_of(const SolveTask& task, const Operator& dirac) {
  return task.form == Form::Full && task.shifts.empty() ? Sites::All : dirac.options().parity;
}

}  // namespace

Solver::Impl::Impl(LinkSource& links, const Action& action, const OperatorOptions& storage, const SolverOptions& solver,
                   const SolveTask& usual)
    : Equation({links.lattice(), field_shape(action, storage.rhs), Precision::Double}, storage.rhs),
      options(solver),
      may_turn(usual.several() == 0 && may_use_multigrid(links.lattice(), action, storage, solver)),
      may_block(may_take_block_cg(action, storage, solver)),
      operators(links, action, storage_for(storage, solver), solver.sloppy,
                extras_for(links.lattice().local(), action, storage, solver, usual, may_turn)),
      action_(action),
      usual_(usual),
      exact_(operators.exact, Recipe::Schur, Role::Plain),
      narrow_named_(storage.link_precision) {
  select(usual);
  // This refuses a singular site term.
  operators.exact.impl().terms(form_ == Form::Full ? Recipe::SiteInverse : Recipe::Schur, Dagger::No);
  if (deflated_modes(solver) > 0) deflation.emplace(links, operators.exact, exact_.recipe, solver);
  options.modes.reset();
  select(usual);
  const Stage first = plan().front();
  if (first.width == Width::NarrowLinks) narrow_.emplace(operators);
  iteration_for(first.width == Width::NarrowLinks ? plan().at(1) : first);
  options.setup.clear();
  if (DeviceTraits::gpu) warm_up();
}

// An operator's first use allocates and tunes, which is set-up.
void Solver::Impl::warm_up() {
  for (const DiracSystem* system : {&exact_, &*iterated_}) {
    FermionField out = system->make_field();
    for (const Dagger dagger : {Dagger::No, Dagger::Yes}) system->apply(out, system->make_field(), dagger);
  }
  operators.judge.apply(spare_, candidate, Form::Full);
  if (narrow_) narrow_->warm_up();
}

void Solver::Impl::check_task(std::span<FermionField> x, const FermionField& b, const SolveTask& task) const {
  require_same_task(residual.lattice().comm(), task);
  check_solver(action_, operators.exact.options(), options, task);
  if (std::ssize(x) != task.solutions())
    throw Error(concat("there are ", task.several(), " shifts or masses, but ", x.size(), " fields for the solutions"));
  const Sites sites = sites_of(task, operators.exact);
  for (std::size_t j = 0; j < x.size(); ++j) {
    for (const FermionField& other : x.first(j)) check(x[j], other, sites);
    check(x[j], b, sites);
  }
  if (b.sites() != sites) refuse_other_parity(b, sites, sources, task.shifts.empty() ? "`form` schur" : "`shifts`");
}

std::vector<SolveResult> Solver::Impl::run_shared(std::span<FermionField> x, const FermionField& b,
                                                  const SolveTask& task) {
  // To that run, a staggered mass m is a shift 4 m² of the massless operator.
  select(task.masses.empty() ? task : SolveTask{.masses = {0}});
  const Operator& shared = shared_operator(operators, options, task);
  if (!shared_ || !shared_->serves(shared, task)) shared_.emplace(operators, shared, task);
  FermionField rotated = spare_.part(b.sites());
  copy(rotated, b);
  operators.exact.to_frame(rotated);
  std::vector<SolveResult> accounts = shared_->guess(x, rotated, task, options, deflates() ? &*deflation : nullptr);
  for (FermionField& field : x) operators.exact.from_frame(field);
  return accounts;
}

std::vector<SolveResult> Solver::Impl::solve(std::span<FermionField> x, const FermionField& b, const SolveTask& task) {
  check_task(x, b, task);
  const Sites sites = sites_of(task, operators.exact);
  std::vector<FermionField> parts = mapped(x, [&](const FermionField& field) { return field.part(sites); });
  // The account of each guess, if there are any.
  std::vector<SolveResult> guesses(task.from_guess ? x.size() : 0);
  if (task.several() > 1 && !task.from_guess) {
    const double seconds = seconds_of([&] { guesses = run_shared(parts, b.part(sites), task); });
    for (SolveResult& guess : guesses) guess.seconds = seconds / task.several();
  }
  std::vector<SolveResult> results;
  for (int j = 0; j < task.solutions(); ++j) {
    SolverOptions own = options;
    if (!task.tolerances.empty()) own.tolerance = task.tolerances[j];
    select(task, j);
    results.push_back(
        refine(*this, parts[j], b.part(sites), own, guesses.empty() ? std::nullopt : std::optional(guesses[j])));
    if (x[j].sites() == sites) continue;
    FermionField other = x[j].part(other_parity(sites));
    fill_zero(other);
  }
  return results;
}

void Solver::Impl::change(LinkSource& links, const Action& action, const Operators::Prepare& prepare) {
  select({});
  if (!operators.change(links, prepare)) iteration_.reset();
  action_ = action;
  shared_.reset();
  narrow_.reset();
  if (links.used()) low_spectrum_.reset();
  if (iteration_) iteration_->forget_system();
  if (deflation) deflation->refit(links);
}

void Solver::Impl::set_parameters(const GaugeField& gauge, const Action& action) {
  LinkSource links(gauge);
  require_same_values(links.lattice().comm(), action);
  check_solver(action, operators.exact.options(), options, usual_);
  change(links, action, [&](const Operator::Impl& dirac) { return dirac.with_parameters(links, action); });
  if (multigrid_) multigrid_->follow(false);
}

void Solver::Impl::set_links(const GaugeField& gauge) {
  LinkSource links(gauge);
  change(links, action_, [&](const Operator::Impl& dirac) { return dirac.with_links(links, action_); });
  if (multigrid_) multigrid_->follow(true);
  wasted_ = 0;
}

void Solver::Impl::save_setup(const std::filesystem::path& path) {
  if (deflation) return deflation->save(path);
  if (!multigrid_ && options.method != Method::Multigrid)
    throw BadSetting("this solver has no set-up to save; give it `deflate`, or `solver` multigrid");
  set_up_multigrid(0);
  multigrid_->save(path);
}

Solver::Solver(const GaugeField& gauge, const Action& action, const OperatorOptions& options,
               const SolverOptions& given, const SolveTask& usual) {
  MPI_Comm comm = gauge.lattice().comm();
  const Geometry geometry = geometry_of(gauge.lattice());
  require_same_values(comm, action, options, given);
  require_same_task(comm, usual);
  const SolverOptions solver_options = with_setup(comm, action, options, given, usual);
  check_solver(action, options, solver_options, usual);
  check_geometry(geometry, action);
  check_multigrid(geometry, solver_options);
  const auto memory = [&](int modes) {
    SolverOptions tried = solver_options;
    tried.deflate = modes;
    return solver_memory(geometry, action, options, tried, usual);
  };
  if (solver_options.method == Method::Multigrid) require_memory(comm, memory(0), "multigrid");
  require_same(comm, {concat("modes ", solver_options.modes ? deflated_modes(solver_options) : 0)});
  if (solver_options.deflate > 0) require_room_for_modes(comm, "deflate", solver_options.deflate, memory);
  if (!given.save_setup.empty())
    check_room_for_setup(
        comm, given.save_setup, geometry.global, field_shape(action),
        solver_options.method == Method::Multigrid ? solver_options.multigrid.vectors : deflated_modes(solver_options));
  LinkSource links(gauge);
  impl_ = make_on_device<Impl>("a Solver", links, action, options, solver_options, usual);
}

Solver::Impl& Solver::impl() const { return held_on_device(impl_, "a Solver"); }
Modes Solver::modes() const { return impl().deflation ? impl().deflation->modes() : Modes(); }
void Solver::save_setup(const std::filesystem::path& path) const {
  require_same(impl().residual.lattice().comm(), {"file " + path.string()});
  impl().save_setup(path);
}

FermionField Solver::make_field() const { return impl().make_field(); }
void Solver::set_parameters(const GaugeField& gauge, const Action& action) { impl().set_parameters(gauge, action); }
void Solver::set_links(const GaugeField& gauge) { impl().set_links(gauge); }

void Solver::set_limits(double tolerance, int max_iterations) {
  SolverOptions options = impl().options;
  options.tolerance = tolerance;
  options.max_iterations = max_iterations;
  require_same_values(impl().residual.lattice().comm(), options);
  check_bounds(options);
  impl().options = options;
}

SolveResult Solver::solve(std::span<FermionField> x, const FermionField& b, const SolveTask& task) const {
  SolveResult total;
  for (const SolveResult& one : impl().solve(x, b, task)) accumulate(total, one);
  return total;
}

SolveResult Solver::solve(FermionField& x, const FermionField& b, Dagger dagger) const {
  return solve({&x, 1}, b, {.dagger = dagger});
}

SolveResult Solver::solve_from(FermionField& x, const FermionField& b, Dagger dagger) const {
  return solve({&x, 1}, b, {.dagger = dagger, .from_guess = true});
}

MultiSolver::MultiSolver(const GaugeField& gauge, const Action& action, const OperatorOptions& options,
                         const SolverOptions& solver_options, SolveTask task)
    : task_(std::move(task)), solver_(gauge, action, options, solver_options, task_) {}

MultiSolver MultiSolver::for_shifts(const GaugeField& gauge, const Action& action, const std::vector<double>& shifts,
                                    const OperatorOptions& options, const SolverOptions& solver_options) {
  check_count(shifts, "`shifts`");
  return {gauge, action, options, solver_options, {.shifts = shifts}};
}

MultiSolver MultiSolver::for_masses(const GaugeField& gauge, const Action& action, const std::vector<double>& masses,
                                    const OperatorOptions& options, const SolverOptions& solver_options) {
  check_count(masses, "`masses`");
  return {gauge, action, options, solver_options, {.masses = masses}};
}

}  // namespace kdslash
