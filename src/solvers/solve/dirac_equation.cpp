// What a stage does for a Dirac operator: it reduces the equation to the system on one parity, and iterates there.
#include "operators/cost.hpp"
#include "solve/solver_impl.hpp"

namespace kdslash {

void Solver::Impl::select(const SolveTask& task, int solution) {
  const bool shifted = !task.shifts.empty();
  const Role role = shifted ? Role::Positive : role_of(task.dagger);
  const auto mass = task.masses.empty() ? std::nullopt : std::optional(task.masses.at(solution));
  if (iteration_ && (role != exact_.role || mass != mass_)) iteration_->forget_system();
  if (narrow_ && mass != mass_) narrow_->forget_system();
  if (mass != mass_) operators.set_action(mass ? with_mass(action_, *mass) : action_);
  mass_ = mass;
  form_ = shifted ? Form::Schur : task.form;
  shift_ = shifted ? task.shifts.at(solution) : 0;
  exact_.role = role;
  exact_.recipe = shifted ? Recipe::Schur : deflation ? deflation->recipe() : iterated_recipe(operators.exact);
}

const LowSpectrum& Solver::Impl::low_spectrum() {
  const std::int64_t reductions = all_reduces;  // which count the solves alone
  if (!low_spectrum_) low_spectrum_.emplace(operators.sloppy);
  all_reduces = reductions;
  return *low_spectrum_;
}

Plan Solver::Impl::plan() {
  const bool needs_cg = exact_.role == Role::Positive || deflation;
  const double diagonal = std::sqrt(std::pow(operators.exact.impl().description().schur.factor, 2) + shift_);
  const bool light = LowSpectrum::is_light(diagonal);
  const bool block = may_block && light && low_spectrum().block_cg_pays(diagonal, sources);
  const bool narrow_links = operators.narrow && diagonal > 0 && !block &&
                            (narrow_named_ || (light && low_spectrum().narrow_links_pay(diagonal)));
  const Method usual = block        ? Method::BlockCg
                       : needs_cg   ? Method::Cg
                       : multigrid_ ? Method::Multigrid
                                    : default_method(action_);
  return plan_for({.method = options.method.value_or(usual),
                   .sloppy = halo_precision(operators.sloppy.options()) != Precision::Double,
                   .half = operators.sloppy.options().precision == Precision::Half,
                   .deflates = deflates(),
                   .may_turn = may_turn && !needs_cg,
                   .sources = sources,
                   .sites = static_cast<double>(volume(residual.lattice().local())),
                   .wasted = wasted_,
                   .improvements = multigrid_ ? multigrid_->improvements() : 0,
                   .narrow_links = narrow_links});
}

double Solver::Impl::apply(FermionField& out, const FermionField& in) {
  const Operator& judge = operators.judge;
  const bool squares = exact_.role == Role::Positive && !judge.impl().description().schur.positive();
  FermionField first = squares ? spare_.part(out.sites()) : out;
  judge.apply(first, in, form_, exact_.direction());
  if (squares) judge.apply(out, first, form_, Dagger::Yes);
  if (shift_ != 0) axpby(shift_, in, 1, out);
  return (squares ? 2 : 1) * cost(judge.lattice().global(), action_, form_, judge.options()).bytes;
}

// Only the parity that is iterated matters in a guess, since the other follows from it.
bool Solver::Impl::complete(FermionField& x, FermionField& b) {
  if (form_ != Form::Full) return false;
  operators.exact.to_frame(x);
  operators.exact.to_frame(b);
  exact_.reconstruct(x, b, spare_, exact_.direction());
  operators.exact.from_frame(x);
  return true;
}

Effort Solver::Impl::correct(FermionField& correction, FermionField& r, const Stage& stage, Demand demand) {
  demand.shift = shift_;
  if (stage.width == Width::NarrowLinks) {
    if (!narrow_) narrow_.emplace(operators);
    return narrow_->solve(correction, r, demand, exact_.direction());
  }
  const Operator& dirac = operators.exact;
  const Sites parity = dirac.options().parity;
  FermionField solution = correction.part(parity);
  FermionField source = form_ == Form::Full ? spare_.part(parity) : r;
  dirac.to_frame(r);
  if (form_ == Form::Full) {
    exact_.prepare(source, r, spare_, exact_.direction());
    // The other parity's rows will hold exactly, so the whole residual is that of the Schur system.
    const std::vector<double> whole = norms(r, sources), part = norms(source, sources);
    for (int i = 0; i < sources; ++i) {
      const double share = exact_.residual_factor() * part[i] / whole[i];
      demand.sources[i].target /= share;
      demand.sources[i].scale *= share;
    }
  }
  const bool weighted = exact_.to_source(source, solution);
  for (Demand::Source& own : demand.sources) {
    // A weighted residual follows the true one only roughly. A last short correction could miss, so it goes further.
    if (weighted && own.scale < 0.1 && own.target > 1e-3 && own.target < 1) own.target /= 30;
  }
  Effort effort = iteration_for(stage).solve(solution, source, demand);
  exact_.to_solution(solution, source);
  if (form_ == Form::Full) exact_.reconstruct(correction, r, spare_, exact_.direction());
  dirac.from_frame(correction);

  effort.bytes += exact_.bytes();
  if (stage.width != Width::Exact) effort.links = operators.sloppy.options().link_precision;
  if (stage.aid == Aid::Multigrid) {
    effort.bytes += multigrid_->cycle(exact_.direction()).take_bytes();
    effort.precision = operators.sloppy.options().precision;  // the smoother's
  } else if (stage.budget != no_limit) {
    for (const Convergence& own : effort.sources) wasted_ += wasted_of(own.iterations);
  }
  return effort;
}

Iteration& Solver::Impl::iteration_for(const Stage& stage) {
  const std::tuple wanted(stage.method, stage.width, stage.aid, exact_.role == Role::Positive);
  if (std::exchange(kept_, wanted) != wanted) iteration_.reset();
  if (stage.aid == Aid::Multigrid) set_up_multigrid(stage.improvements);
  if (!iteration_) {
    SolverParts parts;
    if (stage.aid == Aid::Modes)
      parts.first_guess = [this](FermionField& x, const FermionField& b) { deflation->guess(x, b, exact_, shift_); };
    if (stage.aid == Aid::Multigrid)
      parts.preconditioner = [this](FermionField& z, const FermionField& r) {
        multigrid_->cycle(exact_.direction()).apply(z, r);
      };
    iterated_.emplace(stage.width == Width::Single ? operators.single : operators.sloppy, exact_.recipe, exact_.role);
    iteration_.emplace(exact_, stage.width == Width::Exact ? exact_ : *iterated_, stage.method, parts);
  }
  iterated_->recipe = exact_.recipe;
  iterated_->role = exact_.role;
  return *iteration_;
}

void Solver::Impl::set_up_multigrid(int improvements) {
  // It is held here meanwhile, so that a set-up that is interrupted leaves nothing half built.
  std::unique_ptr<Multigrid> multigrid = std::move(multigrid_);
  const std::int64_t reductions = all_reduces;  // which count the solves alone
  const bool changes = !multigrid || multigrid->is_stale() || multigrid->improvements() < improvements;
  multigrid_seconds_ += seconds_of([&] {
    if (changes) iteration_.reset();  // its fields make room
    if (!multigrid) multigrid = std::make_unique<Multigrid>(operators, options);
    if (multigrid->is_stale()) multigrid->refresh();
    while (multigrid->improvements() < improvements) multigrid->improve();
    multigrid->cycle(exact_.direction());
  });
  multigrid_ = std::move(multigrid);
  if (changes && !options.save_setup.empty())
    multigrid_seconds_ += seconds_of([&] { multigrid_->save(options.save_setup); });
  all_reduces = reductions;
}

void Solver::Impl::describe_setup(SolveResult& result) const {
  result.setup_seconds = multigrid_seconds_ + (deflation ? deflation->setup_seconds() : 0);
  if (multigrid_) result.levels = multigrid_->levels();
}

}  // namespace kdslash
