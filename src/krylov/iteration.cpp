#include "krylov/iteration.hpp"

#include <deque>

#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

// When reliable updates are due in each precision. The falls are well within what it resolves. Drift that an interval
// cannot prevent comes from a mode too low for the precision, and more of it is borne where double costs more.
// A preconditioned method takes few steps, in which little drift builds up, and it forgets them at each update.
Convergence rules_for(Precision precision, bool timed, bool can_rise, bool preconditioned) {
  if (precision == Precision::Double) return {.fall = 1e-12, .calm_fall = 1e-12};
  const bool half = precision == Precision::Half;
  if (preconditioned && !half) return {.fall = 1e-10, .calm_fall = 1e-10};
  return {.fall = half ? 1e-2 : 1e-4,
          .calm_fall = 1e-4,
          .interval = timed ? 64 : 0,
          .tolerated = !timed || !can_rise ? HUGE_VAL
                       : half              ? 1.5
                                           : 0.3,
          .calm = timed};
}

// Foretells the iterations that are left, from the rate of the slowest source since about half of the way. The first
// iterations are always faster.
class Forecast {
 public:
  // A method often stands still for a while, so a forecast counts only in proportion to how much it has seen.
  bool exceeds(int patience, std::span<const Convergence> sources) {
    const auto distance = [](const Convergence& own) {
      return own.outcome == Outcome::Running ? std::log(own.true2 / own.target2) : 0;
    };
    const Convergence& slowest = *std::ranges::max_element(sources, {}, distance);
    const Mark now = {slowest.iterations, distance(slowest)};
    const auto half_way =
        std::ranges::find_if(marks_, [&](const Mark& mark) { return 2 * mark.iterations <= now.iterations; });
    const bool known = half_way != marks_.end() && now.iterations >= 16 && half_way->distance > now.distance;
    const double ahead =
        known ? now.distance * (now.iterations - half_way->iterations) / (half_way->distance - now.distance) : 0;
    marks_.push_front(now);
    return patience < INT_MAX && ahead * std::min(1.0, 1.0 * now.iterations / patience) > patience;
  }

 private:
  struct Mark {
    int iterations;
    double distance;
  };

  std::deque<Mark> marks_;  // the latest first
};

}  // namespace

Iteration::Iteration(const LinearOperator& exact, const LinearOperator& sloppy, const SolverOptions& options,
                     const SolverParts& parts)
    : exact_(exact), sloppy_(sloppy), options_(options), parts_(parts), scratch_(exact.make_field()) {
  choose(options.method.value_or(Method::Cg), sloppy);
}

void Iteration::choose(Method method, const LinearOperator& system) {
  if (method_ && method == chosen_ && &system == &problem_->system) return;
  // This frees their fields for the next.
  method_.reset();
  problem_.reset();
  method_ = kind_of(method).make(problem_.emplace(make_problem(system, parts_.preconditioner)));
  chosen_ = method;
}

void Iteration::reliable_update(FermionField& x, const FermionField& b, double shift) {
  axpby(1, problem_->partial, 1, x);
  fill_zero(problem_->partial);
  exact_.apply(scratch_, x, Dagger::No);
  if (shift != 0) axpby(shift, x, 1, scratch_);
  combine(problem_->r, {1}, b, {-1}, scratch_);
}

void Iteration::solve(FermionField& x, FermionField& b, const std::vector<double>& targets,
                      const std::vector<double>& scales, Tally& tally, double shift) {
  choose(tally.method, tally.in_double ? exact_ : sloppy_);
  const Precision precision = std::max(problem_->system.narrowest(), problem_->r.precision());
  tally.sloppy = std::max(tally.sloppy, problem_->r.precision());
  // A preconditioner takes sloppy fields alone.
  tally.narrow = precision != Precision::Double && !tally.in_double && !parts_.preconditioner;
  const int sources = problem_->system.sources();
  // Sources of norm 1 keep every sum within the range of a float.
  const std::vector<double> sizes = norms(b, sources);
  PerSource down(sources);
  PerSource up(sources);
  std::vector<Convergence> start(sources, rules_for(precision, kind_of(tally.method).timed_updates, tally.narrow,
                                                    parts_.preconditioner != nullptr));
  // For a method that gets nowhere, which leaves no rate to forecast from.
  const int longest_wait = std::min(tally.patience, INT_MAX / 2) * 2;
  // A forecast needs true residuals, and most of all while the method stands still.
  const int glance = tally.patience < INT_MAX ? std::max(32, tally.patience / 8) : INT_MAX;
  for (int i = 0; i < sources; ++i) {
    const bool wanted = targets[i] < 1 && sizes[i] > 0;
    down[i] = wanted ? 1 / sizes[i] : 0;
    up[i] = wanted ? sizes[i] : 0;
    start[i].target2 = targets[i] * targets[i];
    start[i].shift = shift;
    const int left = tally.max_iterations - (tally.max_iterations == no_limit ? 0 : tally.sources[i].iterations);
    start[i].set_limit(tally.patience == INT_MAX ? left : std::min(left, longest_wait));
    start[i].glance = glance;
    start[i].outcome = wanted ? Outcome::Running : Outcome::Converged;
  }
  scale(b, down);
  // A callback that threw may have left something.
  fill_zero(problem_->partial);
  fill_zero(x);
  if (parts_.first_guess) parts_.first_guess(x, b);
  parts_.first_guess ? reliable_update(x, b, shift) : combine(problem_->r, {1}, b, {0}, b);
  method_->start(start);

  const IterationCost step = method_->cost();
  const double step_bytes = step.applications * problem_->system.bytes() + step.fields * field_bytes(problem_->r) +
                            step.solutions * field_bytes(problem_->partial);
  const double update_bytes =
      exact_.bytes() + 4 * field_bytes(x) + 2 * field_bytes(problem_->partial) + 6 * field_bytes(problem_->r);
  const auto counted = [&] {
    ++tally.steps;
    tally.bytes += step_bytes;
    if (!options_.progress) return;
    double worst = 0;
    for (int i = 0; i < sources; ++i)
      worst = std::max(worst, up[i] != 0.0 ? scales[i] * std::sqrt(std::abs(method_->sources()[i].residual2)) : 0);
    options_.progress(tally.steps, worst);
  };
  Forecast forecast;
  for (method_->resume(); !method_->sources().front().halted; method_->resume()) {
    if (forecast.exceeds(tally.patience, method_->sources())) break;
    method_->iterate(counted);
    reliable_update(x, b, shift);
    tally.bytes += update_bytes;
  }
  scale(x, up);

  for (int i = 0; i < sources; ++i) {
    const Convergence& own = method_->sources()[i];
    Tally::Source& source = tally.sources[i];
    source.iterations += own.iterations;
    tally.flops += problem_->system.flops() * step.applications * own.iterations;
    if (own.outcome == Outcome::Converged) continue;
    if (own.outcome == Outcome::Running ||
        (own.outcome == Outcome::Limit && source.iterations < tally.max_iterations)) {
      tally.interrupted = true;
      continue;
    }
    source.stalled = own.outcome != Outcome::Limit;
    source.failure = own.outcome == Outcome::Limit
                         ? concat("the limit of ", tally.max_iterations, " iterations was reached")
                     : own.outcome != Outcome::BrokeDown ? "the true residual has stopped falling"
                                                         : "the iteration broke down: the residual is not finite";
  }
}

}  // namespace kdslash
