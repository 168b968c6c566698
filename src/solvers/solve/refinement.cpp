#include "solve/refinement.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "core/system.hpp"
#include "fields/by_source.hpp"
#include "fields/fermion_data.hpp"
#include "options/parameter.hpp"

namespace kdslash {
namespace {

class Refinement {
 public:
  Refinement(Equation& equation, FermionField& x, const FermionField& b, const SolverOptions& options,
             SolveResult account)
      : equation_(equation), x_(x), b_(b), options_(options), result_(std::move(account)) {
    result_.sources.resize(count_);
    // r is held times a power of two that keeps its squares within the range of a double.
    sizes_ = norms(b, count_);
    for (const double size : sizes_) up_.emplace_back(size < 1e-100 ? 0x1p700 : size > 1e100 ? 0x1p-700 : 1);
    combine(r_, {{up_, b}});
    if (up_ != PerSource(count_, 1)) sizes_ = norms(r_, count_);
    for (int i = 0; i < count_; ++i) {
      const bool usable = std::isfinite(sizes_[i]) && sizes_[i] > 0;
      result_.sources[i].residual = usable ? 1 : sizes_[i];
      // The others need no work: zero solves a source of zero, and nothing solves one that is not finite.
      outcomes_.push_back(usable ? Outcome::Running : Outcome::Converged);
      steps_ = std::max(steps_, result_.sources[i].iterations);
    }
  }

  // x starts as zero, and a guess is the first candidate to replace that.
  void start(bool from_guess) {
    if (from_guess) copy(candidate_, x_);
    fill_zero(x_);
    if (!from_guess) return;
    offer_candidate();
    if (!is_running()) return;
    // A guess may be good on the iterated parity alone, so it is offered again with the other worked out from that.
    copy(r_, b_);
    stale_ = true;
    if (equation_.complete(candidate_, r_)) offer_candidate();
  }

  SolveResult run(const Plan& plan) {
    const Stage* last = &plan.front();
    Ending ending = run(*last);
    for (const Stage& stage : std::span(plan).subspan(1)) {
      if (std::ranges::count(stage.mends, ending) == 0) continue;
      if (stage.method == Method::Cg && last->method != Method::Cg) {
        warn(b_.lattice().comm(),
             concat(name(last->shown()), " has stalled, so cg goes on from the best solution so far"));
        result_.changed_method = true;
      }
      if (stage.width == Width::Exact && last->width != Width::Exact) result_.raised_precision = true;
      last = &stage;
      ending = run(stage);
    }
    for (int i = 0; i < count_; ++i) {
      SourceResult& source = result_.sources[i];
      source.converged = source.residual <= options_.tolerance;
      accumulate(result_, {.iterations = source.iterations,
                           .residual = source.residual,
                           .failure = source.converged ? "" : failure(i)});
    }
    return result_;
  }

 private:
  Ending run(const Stage& stage) {
    result_.method = stage.shown();
    std::ranges::replace_if(outcomes_, [](Outcome outcome) { return outcome >= Outcome::Drifted; }, Outcome::Running);
    while (is_running()) correct(stage);

    const auto worst = std::ranges::max_element(outcomes_);
    const double residual = result_.sources[worst - outcomes_.begin()].residual;
    if (*worst < Outcome::Drifted) return Ending::Done;
    // Only a wider precision mends drift, or a stall this close to the rounding of a double.
    if ((*worst == Outcome::Drifted && stage.aid != Aid::Multigrid) || residual < 1e-14)
      return stage.width != Width::Exact && stage.aid != Aid::Multigrid ? Ending::Rounding : Ending::Done;
    if (residual > 0.1 && !gains_on_noise(stage)) return Ending::Lost;
    return *worst == Outcome::Slow ? Ending::Slow : Ending::Stalled;
  }

  // A source that is made of low modes holds any method up. A random one does only if the method is at fault.
  bool gains_on_noise(const Stage& stage) {
    fill_random(r_, 1);
    stale_ = true;
    const Demand::Source tenth = {.target = 0.1, .limit = std::min(30, stage.budget / 8)};
    const Effort effort = equation_.correct(candidate_, r_, stage, {.sources = std::vector(count_, tenth)});
    return effort.sources.front().outcome == Outcome::Converged;
  }

  bool is_running() const { return std::ranges::count(outcomes_, Outcome::Running) > 0; }

  Demand demand_of(const Stage& stage) {
    Demand demand = {.sources = {}, .budget = stage.budget};
    for (int i = 0; i < count_; ++i) {
      const SourceResult& source = result_.sources[i];
      double target = outcomes_[i] == Outcome::Running ? 0.9 * options_.tolerance / source.residual : HUGE_VAL;
      // In equal steps, so that the last is not a short one.
      if (stage.aid == Aid::Modes && target < deflated_fall)
        target = std::pow(target, 1 / std::ceil(std::log(target) / std::log(deflated_fall)));
      const int limit = options_.max_iterations;
      demand.sources.push_back({target, limit == no_limit ? limit : limit - source.iterations, source.residual});
    }
    if (options_.progress) demand.progress = [this](double residual) { options_.progress(++steps_, residual); };
    return demand;
  }

  void correct(const Stage& stage) {
    if (stale_) residuals_of(x_);
    const std::vector<SourceResult> before = result_.sources;
    const Effort effort = equation_.correct(candidate_, r_, stage, demand_of(stage));
    result_.bytes += effort.bytes;
    result_.flops += effort.flops;
    result_.sloppy = std::max(result_.sloppy, effort.precision);
    if (effort.links) result_.link_precision = effort.links;
    combine(candidate_, {{mapped(up_, [](auto up) { return 1.0 / up; }), candidate_}, {{1}, x_}});
    offer_candidate();
    for (int i = 0; i < count_; ++i) {
      result_.sources[i].iterations += effort.sources[i].iterations;
      if (outcomes_[i] != Outcome::Running) continue;
      if (effort.sources[i].outcome != Outcome::Converged) {
        outcomes_[i] = effort.sources[i].outcome;
      } else if (!(result_.sources[i].residual < 0.9 * before[i].residual)) {
        outcomes_[i] = Outcome::Drifted;  // the method did as it was asked, and the true residual did not follow
      }
    }
  }

  // The candidate replaces x in each running source where its residual is smaller.
  void offer_candidate() {
    const std::vector<double> reached = residuals_of(candidate_);
    PerSource kept(count_, 1), taken(count_, 0);
    stale_ = false;
    for (int i = 0; i < count_; ++i) {
      double& residual = result_.sources[i].residual;
      const bool better = outcomes_[i] == Outcome::Running && reached[i] < residual;
      if (better) {
        std::swap(kept[i], taken[i]);
        residual = reached[i];
      }
      if (residual <= options_.tolerance) outcomes_[i] = Outcome::Converged;
      stale_ = stale_ || (!better && outcomes_[i] != Outcome::Converged);
    }
    combine(x_, {{kept, x_}, {taken, candidate_}});
  }

  // Leaves the residual of y in r.
  std::vector<double> residuals_of(const FermionField& y) {
    result_.bytes += equation_.apply(r_, y);
    combine(r_, {{up_, b_}, {mapped(up_, std::negate()), r_}});
    std::vector<double> residuals = norms(r_, count_);
    for (int i = 0; i < count_; ++i) residuals[i] /= sizes_[i];
    return residuals;
  }

  std::string failure(int source) const {
    if (!std::isfinite(sizes_[source])) return "the source is not finite";
    if (outcomes_[source] == Outcome::BrokeDown) return "the iteration broke down: the residual is not finite";
    if (outcomes_[source] != Outcome::Limit) return "the true residual has stopped falling";
    return concat("the limit of ", options_.max_iterations, " iterations was reached");
  }

  Equation& equation_;
  FermionField& x_;
  const FermionField& b_;
  const SolverOptions& options_;
  SolveResult result_;
  int count_ = equation_.sources;
  FermionField r_ = equation_.residual.part(b_.sites()), candidate_ = equation_.candidate.part(b_.sites());
  bool stale_ = false;  // whether r is not the residual of x
  PerSource up_;
  std::vector<double> sizes_;  // of the sources, times `up_`
  std::vector<Outcome> outcomes_;
  int steps_ = 0;
};

}  // namespace

Equation::Equation(const FermionField& like, int source_count)
    : sources(source_count), residual(like), candidate(make_field()) {
  if (like.precision() != Precision::Double) throw Error("a solver's exact operator must be in double precision");
}

void Equation::check(const FermionField& x, const FermionField& b, Sites least) const {
  for (const FermionField* field : {&x, &b}) {
    require_same_lattice(field->lattice(), residual.lattice());
    const bool has_sites = field->sites() == residual.sites() || field->sites() == least;
    if (field->shape() != residual.shape() || field->precision() != Precision::Double || !has_sites)
      throw Error("the source and the solution must be double fields, with the shape and the sites of make_field");
  }
  const int parity = least == Sites::Odd ? 1 : 0;
  if (x.data().span(parity).packs == b.data().span(parity).packs)
    throw Error("solution and source are aliased; use two fields");
}

SolveResult refine(Equation& equation, FermionField& x, const FermionField& b, const SolverOptions& options,
                   const std::optional<SolveResult>& guess) {
  const Region region("kdslash::solve");
  SolveResult earlier, result;
  equation.describe_setup(earlier);
  const double seconds = seconds_of([&] {
    Refinement refinement(equation, x, b, options, guess.value_or(SolveResult()));
    refinement.start(guess.has_value());
    result = refinement.run(equation.plan());
  });
  equation.describe_setup(result);
  result.seconds += seconds - (result.setup_seconds - earlier.setup_seconds);
  return result;
}

void check_bounds(const SolverOptions& options) {
  check_values(options);
  if (options.tolerance >= 1)
    throw BadSetting(concat("`tolerance` ", options.tolerance, ": it bounds a relative residual; give less than 1"));
}

void accumulate(SolveResult& total, const SolveResult& one) {
  if (total.failure.empty()) total.failure = one.failure;
  total.converged = total.failure.empty();
  total.iterations += one.iterations;
  if (std::isnan(one.residual) || one.residual > total.residual) total.residual = one.residual;
  total.seconds += one.seconds;
  total.setup_seconds = std::max(total.setup_seconds, one.setup_seconds);
  // Multigrid is the last of the methods, and counts if any solve used it.
  total.method = std::max(total.method, one.method);
  if (!one.levels.empty()) total.levels = one.levels;
  total.bytes += one.bytes;
  total.flops += one.flops;
  total.sources.insert(total.sources.end(), one.sources.begin(), one.sources.end());
  total.changed_method = total.changed_method || one.changed_method;
  total.sloppy = std::max(total.sloppy, one.sloppy);
  if (one.link_precision) total.link_precision = one.link_precision;
  total.raised_precision = total.raised_precision || one.raised_precision;
}

}  // namespace kdslash
