#include "krylov/iteration.hpp"

#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

// The falls are well within what each precision resolves. A preconditioned method takes few steps, in which little
// drift builds up, and it forgets them at each update.
UpdateSchedule schedule_for(Precision precision, const MethodKind& kind, bool preconditioned) {
  if (precision == Precision::Double) return {.fall = 1e-12, .calm_fall = 1e-12};
  const bool half = precision == Precision::Half;
  if (preconditioned && !half) return {.fall = 1e-10, .calm_fall = 1e-10};
  return {.fall = half ? 1e-2 : kind.sloppy_fall,
          .calm_fall = kind.sloppy_fall,
          .interval = kind.timed_updates ? 64 : 0,
          .calm = kind.timed_updates};
}

// Holds the slowest source to a budget. It looks after an eighth of that, and whenever the iterations have doubled, and
// foretells the rest from the rate since its last look. The first iterations are always faster.
class Budget {
 public:
  explicit Budget(int iterations) : budget_(iterations) {}

  // Gcr's first update comes too late for the first look. But its residual never rises, so the path of that tells the
  // rate instead.
  void follow(std::span<const Convergence> sources) {
    const auto iterated = [](const Convergence& own) { return distance_of(own, own.residual2); };
    if (looked_at_ == 0) path_.push_back(std::ranges::max(mapped(sources, iterated)));
  }

  Outcome judge(std::span<const Convergence> sources) {
    const auto distance = [](const Convergence& own) { return distance_of(own, own.true2); };
    const Convergence& slowest = *std::ranges::max_element(sources, {}, distance);
    const int now = slowest.iterations;
    if (budget_ == no_limit || (now > 0 && now < std::max(2 * looked_at_, budget_ / 8))) return Outcome::Running;
    const double gained = std::exchange(distance_, distance(slowest)) - distance(slowest);
    const int taken = now - std::exchange(looked_at_, now);
    if (now < 2 * (budget_ / 8)) return Outcome::Running;
    // Which is a fall of the residual by a tenth.
    if (gained < 0.2) return Outcome::Stalled;
    // A method often stands still for a while, so an early forecast counts for less.
    const double trust = std::min(1.0, 2.0 * now / budget_);
    const double rate = taken == now && !path_.empty() ? later_rate() : gained / taken;
    return trust * distance_ > budget_ * rate ? Outcome::Slow : Outcome::Running;
  }

 private:
  // The logarithm of the factor by which |r|² has yet to fall.
  static double distance_of(const Convergence& own, double residual2) {
    return own.outcome == Outcome::Running ? std::log(residual2 / own.target2) : 0;
  }

  double later_rate() const {
    const std::size_t steps = path_.size() / 2;
    return (path_.at(path_.size() - 1 - steps) - path_.back()) / static_cast<double>(steps);
  }

  int budget_;
  int looked_at_ = 0;
  double distance_ = 0;       // then
  std::vector<double> path_;  // the distance after each iteration before that
};

}  // namespace

Iteration::Iteration(const LinearOperator& exact, const LinearOperator& sloppy, Method method, const SolverParts& parts)
    : exact_(exact),
      kind_(kind_of(method == Method::BlockCg && sloppy.sources() == 1 ? Method::Cg : method)),
      first_guess_(parts.first_guess),
      work_(make_workspace(sloppy, kind_.flexible ? parts.preconditioner : nullptr)),
      scratch_(exact.make_field()),
      method_(kind_.make(work_)) {}

Convergence Iteration::first_state(const Demand& demand, const Demand::Source& source) const {
  const Precision precision = std::max(work_.system.narrowest(), work_.r.precision());
  Convergence state = {.target2 = source.target * source.target,
                       .shift = demand.shift,
                       .limit = source.limit,
                       .patience = kind_.patience_within(source.limit),
                       .least_gain2 = exact_.around_one() ? 1e-26 : 0,
                       .updates = schedule_for(precision, kind_, work_.preconditioner != nullptr)};
  // Drift that an interval cannot prevent comes from a mode too low for the precision. More of it is borne where double
  // costs more.
  if (state.updates.interval > 0 && &work_.system != &exact_)
    state.tolerated = precision == Precision::Half ? 1.5 : 0.3;
  // A forecast needs true residuals, and most of all while the method stands still.
  if (demand.budget != no_limit) state.updates.glance = std::max(32, demand.budget / 8);
  return state;
}

void Iteration::reliable_update(FermionField& x, const FermionField& b, double shift) {
  axpby(1, work_.partial, 1, x);
  fill_zero(work_.partial);
  exact_.apply(scratch_, x, Dagger::No);
  combine(work_.r, {{{1}, b}, {{-1}, scratch_}, {{-shift}, x}});
}

Effort Iteration::solve(FermionField& x, FermionField& b, const Demand& demand) {
  const int count = work_.system.sources();
  // Sources of norm 1 keep every sum within the range of a float.
  const std::vector<double> sizes = norms(b, count);
  PerSource down(count), up(count);
  std::vector<Convergence> start;
  for (int i = 0; i < count; ++i) {
    const bool wanted = demand.sources[i].target < 1 && sizes[i] > 0;
    down[i] = wanted ? 1 / sizes[i] : 0;
    up[i] = wanted ? sizes[i] : 0;
    start.push_back(first_state(demand, demand.sources[i]));
    if (!wanted) start.back().outcome = Outcome::Converged;
  }
  scale(b, down);
  // A callback that threw may have left something.
  fill_zero(work_.partial);
  fill_zero(x);
  if (first_guess_) first_guess_(x, b);
  first_guess_ ? reliable_update(x, b, demand.shift) : axpby(1, b, 0, work_.r);
  method_->start(start);

  Effort effort = {.precision = work_.r.precision()};
  const double system_bytes = work_.system.bytes(), r_bytes = field_bytes(work_.r),
               x_bytes = field_bytes(work_.partial);
  const double update_bytes = exact_.bytes() + 4 * field_bytes(x) + 2 * x_bytes + 6 * r_bytes;
  Budget budget(demand.budget);
  const auto counted = [&] {
    if (kind_.flexible && demand.budget != no_limit) budget.follow(method_->sources());
    const IterationCost step = method_->cost();
    effort.bytes += step.applications * system_bytes + step.fields * r_bytes + step.solutions * x_bytes;
    if (!demand.progress) return;
    double worst = 0;
    for (int i = 0; i < count; ++i) {
      if (up[i] == 0.0) continue;
      worst = std::max(worst, demand.sources[i].scale * std::sqrt(std::abs(method_->sources()[i].residual2)));
    }
    demand.progress(worst);
  };
  Outcome verdict = Outcome::Running;
  for (method_->resume(); !method_->sources().front().halted; method_->resume()) {
    verdict = budget.judge(method_->sources());
    if (verdict != Outcome::Running) break;
    method_->iterate(counted);
    reliable_update(x, b, demand.shift);
    effort.bytes += update_bytes;
  }
  scale(x, up);

  effort.sources.assign(method_->sources().begin(), method_->sources().end());
  const double step_flops = work_.system.flops() * method_->cost().applications;
  for (Convergence& source : effort.sources) {
    effort.flops += step_flops * source.iterations;
    if (source.outcome == Outcome::Running) source.outcome = verdict;
  }
  return effort;
}

}  // namespace kdslash
