// Solves M x = b, by corrections that the Schur system gives.

#include "core/misuse.hpp"
#include "fields/by_source.hpp"
#include "multigrid/levels.hpp"
#include "operators/cost.hpp"
#include "operators/operator_impl.hpp"
#include "solvers/solver_impl.hpp"

namespace kdslash {
namespace {

SolverOptions with_method(SolverOptions options, const Action& action) {
  options.method = options.method.value_or(deflated_modes(options) > 0 ? Method::Cg : default_method(action));
  options.modes.reset();
  return options;
}

// Multigrid has iterations of its own, and leaves these only for when it stalls.
SolverOptions without_multigrid(SolverOptions options, const Action& action) {
  if (options.method == Method::Multigrid) options.method = Method::Cg;
  return with_method(options, action);
}

}  // namespace

Method default_method(const Action& action) { return describe(action).solvers.usual.value_or(Method::Cg); }

bool has_method(const Action& action, Method method) {
  const Solvers solvers = describe(action).solvers;
  if (method == Method::Multigrid) return takes_sources(action) && describe(action).stencil.family == Family::Wilson;
  return solvers.usual && (!solvers.surrounds_origin || kind_of(method).takes_any_spectrum);
}

void check_solver(const Action& action, const OperatorOptions& options, const SolverOptions& solver_options) {
  if (options.precision != Precision::Double)
    throw BadSetting(concat("`precision` ", name(options.precision), ": solutions are in double; use `sloppy` ",
                            name(options.precision), " to iterate in lower precision"));
  check_bounds(solver_options);
  if (!has_method(action, Method::Cg))
    throw BadSetting(concat("`operator` ", name(action), ": no solver applies to it; choose a Dirac operator"));
  if (solver_options.method == Method::Multigrid && !has_method(action, Method::Multigrid))
    throw BadSetting(concat("`solver` multigrid is for wilson, clover, twisted-mass and twisted-clover, and not for ",
                            name(action), "; use `deflate`"));
  if (solver_options.method == Method::Multigrid && deflated_modes(solver_options) > 0)
    throw BadSetting("`solver` multigrid deals with the low modes itself; leave `deflate` and `modes` out");
  if (!has_method(action, solver_options.method.value_or(Method::Cg)))
    throw BadSetting(concat("`solver` ", name(*solver_options.method), " does not converge for ", name(action),
                            "; use `solver` cg"));
  if (solver_options.modes && solver_options.deflate > 0)
    throw BadSetting("`deflate` and `modes` do not go together; leave one out");
  if (solver_options.modes && (solver_options.modes->vectors.empty() || !solver_options.modes->converged))
    throw BadSetting("`modes` are empty, or have not converged");
  for (const Form form : {Form::Full, Form::SchurSym}) check_operator(action, form, options);
}

double solver_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options,
                     const SolverOptions& solver_options) {
  const auto parity = [&](Precision precision) {
    return field_memory(geometry, field_shape(action, options.rhs), precision, Sites::Even);
  };
  // The operators are set up one after another.
  const auto further = [&](Form form, const OperatorOptions& own) {
    return operator_memory(geometry, action, form, own) - setup_memory(geometry, action, own);
  };
  const auto judge = judge_options(options);
  const OperatorOptions sloppy = sloppy_options(geometry.local(), action, options, solver_options);
  const bool multigrid = solver_options.method == Method::Multigrid;
  // Three whole fields and two halves, and the method's halves with two that it is given. Its precision may rise to
  // double.
  return operator_memory(geometry, action, Form::Schur, exact_options(options)) +
         (halo_precision(sloppy) != Precision::Double ? further(Form::Schur, sloppy) : 0) +
         (judge ? further(Form::Full, *judge) : 0) + deflation_memory(geometry, action, options, solver_options) +
         (multigrid ? multigrid_memory(geometry, options, solver_options.multigrid, sloppy.precision) : 0) +
         (multigrid && halo_precision(sloppy) == Precision::Half ? further(Form::Schur, single_options(sloppy)) : 0) +
         (10 + kind_of(*without_multigrid(solver_options, action).method).fields) * parity(Precision::Double);
}

Solver::Impl::Impl(LinkSource& links, const Operators& operators, const SolverOptions& options)
    : Refinement(operators.exact.make_field(), operators.exact.options().rhs,
                 with_method(options, operators.exact.action())),
      operators_(operators),
      exact_(operators.exact),
      sloppy_(operators.sloppy),
      iteration_(exact_, sloppy_, without_multigrid(options, operators.exact.action()), parts(options)),
      multigrid_(operators_, exact_, options),
      spare_(make_field()) {
  if (deflated_modes(options) > 0) {
    exact_.recipe = sloppy_.recipe = deflation.emplace(links, operators.exact, Recipe::Iterated, options).recipe();
    least_fall_ = Deflation::fall;
  }
  // An operator's first use allocates and tunes, which is set-up.
  if (!DeviceTraits::gpu) return;
  for (const IteratedSystem* system : {&exact_, &sloppy_}) {
    FermionField out = system->make_field();
    for (const Dagger dagger : {Dagger::No, Dagger::Yes}) system->apply(out, system->make_field(), dagger);
  }
  operators_.judge.apply(spare_, operators_.exact.make_field(), Form::Full);
}

SolverParts Solver::Impl::parts(const SolverOptions& options) {
  if (deflated_modes(options) == 0) return {};
  return {.first_guess = [this, scratch = exact_.make_field()](FermionField& x, const FermionField& b) mutable {
    deflation->guess(x, b, exact_, scratch);
  }};
}

void Solver::Impl::describe_setup(SolveResult& result) const {
  result.setup_seconds = multigrid_.setup_seconds() + (deflation ? deflation->setup_seconds() : 0);
  result.levels = multigrid_.levels();
}

double Solver::Impl::apply(FermionField& out, const FermionField& in) {
  const Operator& judge = operators_.judge;
  judge.apply(out, in, Form::Full, exact_.direction);
  return cost(judge.lattice().global(), judge.action(), Form::Full, judge.options()).bytes;
}

void Solver::Impl::change(LinkSource& links, Changed what, const Operators::Prepare& prepare) {
  const Operator::Impl* const before = &operators_.sloppy.impl();
  operators_.change(links, prepare);
  iteration_.forget_system();
  if (before != &operators_.sloppy.impl()) {
    iteration_.forget_fields();
    sloppy_ = IteratedSystem(operators_.sloppy);
    sloppy_.direction = exact_.direction;
    sloppy_.recipe = exact_.recipe;
  }
  what == Changed::Links ? multigrid_.forget() : multigrid_.follow_parameters();
  if (deflation) deflation->refit(links);
}

void Solver::Impl::set_mass(double mass) {
  operators_.set_mass(mass);
  iteration_.forget_system();
}

Solver::Impl& Solver::Impl::towards(Dagger dagger) {
  if (checked(dagger, Dagger::Yes, "Dagger") != exact_.direction) iteration_.forget_system();
  require_same(judge().lattice().comm(), {dagger == Dagger::Yes ? "dagger on" : "dagger off"});
  exact_.direction = sloppy_.direction = dagger;
  return *this;
}

// Only the parity that is iterated matters in a guess, since the other follows from it.
void Solver::Impl::complete(FermionField& x, const FermionField& b) {
  check(x, b);
  FermionField whole = make_field(), source = make_field();
  copy(whole, x);
  copy(source, b);
  operators_.exact.to_frame(whole);
  operators_.exact.to_frame(source);
  exact_.reconstruct(whole, source, spare_, exact_.direction);
  operators_.exact.from_frame(whole);
  const auto residuals = [&](const FermionField& y) {
    apply(source, y);
    axpby(1, b, -1, source);
    return norms(source, sources());
  };
  const std::vector<double> before = residuals(x), after = residuals(whole);
  PerSource kept(sources()), replaced(sources());
  for (int i = 0; i < sources(); ++i) (before[i] < after[i] ? kept : replaced)[i] = 1;
  combine(x, kept, x, replaced, whole);
}

void Solver::Impl::correct(FermionField& correction, FermionField& r, const std::vector<double>& targets,
                           const std::vector<double>& scales, Tally& tally) {
  const Operator& dirac = operators_.exact;
  FermionField solution = correction.part(dirac.options().parity);
  FermionField source = spare_.part(dirac.options().parity);
  dirac.to_frame(r);
  exact_.prepare(source, r, spare_, exact_.direction);
  // The other parity's rows will hold exactly, so the whole residual is that of the Schur system.
  const std::vector<double> whole = norms(r, sources());
  const std::vector<double> part = norms(source, sources());
  const bool weighted = exact_.to_source(source, solution);
  std::vector<double> own_targets = targets;
  std::vector<double> own_scales = scales;
  for (int i = 0; i < sources(); ++i) {
    const double share = exact_.residual_factor() * part[i] / whole[i];
    own_targets[i] /= share;
    own_scales[i] *= share;
    // A weighted residual follows the true one only roughly. A last short correction could miss, so it goes further.
    if (weighted && scales[i] < 1 && own_targets[i] > 1e-3 && own_targets[i] < 1) own_targets[i] /= 30;
  }
  const int earlier_steps = tally.steps;
  multigrid_.choose(tally, iteration_).solve(solution, source, own_targets, own_scales, tally);
  multigrid_.account(tally, tally.steps - earlier_steps);
  exact_.to_solution(solution, source);
  exact_.reconstruct(correction, r, spare_, exact_.direction);
  dirac.from_frame(correction);
  tally.bytes += exact_.bytes();
}

Solver::Solver(const GaugeField& gauge, const Action& action, const OperatorOptions& options,
               const SolverOptions& solver_options) {
  require_same_values(gauge.lattice().comm(), action, options, solver_options);
  check_solver(action, options, solver_options);
  check_multigrid(geometry_of(gauge.lattice()), solver_options);
  if (solver_options.method == Method::Multigrid)
    require_memory(gauge.lattice().comm(), solver_memory(geometry_of(gauge.lattice()), action, options, solver_options),
                   "multigrid");
  require_room_to_deflate(gauge.lattice().comm(), solver_options, [&](const SolverOptions& tried) {
    return solver_memory(geometry_of(gauge.lattice()), action, options, tried);
  });
  LinkSource links(gauge);
  const OperatorOptions own = deflated_modes(solver_options) > 0 ? without_temporal_gauge(options) : options;
  const Operators operators(links, action, own, solver_options,
                            may_use_multigrid(gauge.lattice(), action, own, solver_options));
  impl_ = make_on_device<Impl>("a Solver", links, operators, solver_options);
}

Modes Solver::modes() const { return impl().deflation ? impl().deflation->modes() : Modes(); }

Solver::Impl& Solver::impl() const { return held_on_device(impl_, "a Solver"); }

void Solver::set_parameters(const GaugeField& gauge, const Action& action) {
  require_same_values(gauge.lattice().comm(), action);
  check_operator(action, Form::SchurSym);
  LinkSource links(gauge);
  impl().change(links, Impl::Changed::Parameters,
                [&](const Operator::Impl& dirac) { return dirac.with_parameters(links, action); });
}

void Solver::set_links(const GaugeField& gauge) {
  LinkSource links(gauge);
  impl().change(links, Impl::Changed::Links,
                [&](const Operator::Impl& dirac) { return dirac.with_links(links, impl().judge().action()); });
}

void Solver::set_limits(double tolerance, int max_iterations) { impl().set_limits(tolerance, max_iterations); }

FermionField Solver::make_field() const { return impl().make_field(); }

SolveResult Solver::solve(FermionField& x, const FermionField& b, Dagger dagger) const {
  return impl().towards(dagger).solve(x, b, Start::Zero, impl().new_tally());
}

SolveResult Solver::solve_from(FermionField& x, const FermionField& b, Dagger dagger) const {
  impl().towards(dagger).complete(x, b);
  return impl().solve(x, b, Start::Guess, impl().new_tally());
}

SolveResult solve(const LinearOperator& exact, const LinearOperator& sloppy, FermionField& x, const FermionField& b,
                  SolverOptions options, const SolverParts& parts) {
  require_same_values(x.lattice().comm(), options);
  check_bounds(options);
  options.method = options.method.value_or(parts.preconditioner ? Method::Gcr : Method::Cg);
  if (parts.preconditioner && !kind_of(*options.method).flexible)
    throw Error(concat(name(*options.method), " takes no preconditioner; use gcr"));
  if (options.method == Method::Multigrid)
    throw BadSetting("`solver` multigrid is for a Solver; on an operator of your own, give a preconditioner");
  if (deflated_modes(options) > 0)
    throw BadSetting("`deflate` and `modes` are for a Solver; on an operator of your own, give a first guess");
  if (exact.sources() != sloppy.sources()) throw Error("the exact and the sloppy operator must have the same sources");
  SystemSolver solver(exact, exact, sloppy, options, parts);
  return solver.solve(x, b, Start::Guess, solver.new_tally());
}

}  // namespace kdslash
