// With M = d − H and d = 2 m, the system on one parity is S = d² − H². So S + shift belongs to an M of a larger d, and
// its solution is one parity of M⁻¹ (b, 0), over that d.
#include "solve/narrow_solver.hpp"

#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {

NarrowSolver::NarrowSolver(const Operators& operators)
    : judge_(operators.judge),
      nearby_(*operators.nearby, Recipe::Schur, Role::Positive),
      narrow_(*operators.narrow, Recipe::Schur, Role::Positive),
      iteration_(nearby_, narrow_, Method::Cg) {}

void NarrowSolver::warm_up() {
  for (const DiracSystem* system : {&nearby_, &narrow_}) {
    FermionField out = system->make_field();
    system->apply(out, system->make_field(), Dagger::No);
  }
  judge_.apply(r_, x_, Form::Hop);
}

// Adds the nearby M⁻¹ r to x, to a residual of `aims` for each source, or not at all where that is infinite.
Effort NarrowSolver::round(const Demand& demand, const std::vector<double>& aims, double diagonal, Dagger dagger) {
  const Sites parity = judge_.options().parity;
  FermionField source = r_.part(parity), own = step_.part(parity), other = step_.part(other_parity(parity));
  nearby_.dirac().apply(own, r_, Form::Hop, dagger);
  axpby(1, own, diagonal, source);
  const std::vector<double> sizes = norms(source, nearby_.sources());
  Demand inner = demand;
  PerSource factors;
  for (std::size_t i = 0; i < aims.size(); ++i) {
    const double target = aims[i] * std::abs(diagonal) / sizes[i];
    inner.sources[i].scale /= aims[i] < HUGE_VAL ? target : 1;
    inner.sources[i].target = target;
    factors.emplace_back(aims[i] < HUGE_VAL ? 1 / diagonal : 0);
  }
  Effort effort = iteration_.solve(own, source, inner);
  nearby_.dirac().apply(other, own, Form::Hop, dagger);
  combine(other, {{factors, other}, {factors, r_.part(other.sites())}});
  axpby(1, step_, 1, x_);
  return effort;
}

Effort NarrowSolver::solve(FermionField& x, const FermionField& b, const Demand& demand, Dagger dagger) {
  // A round gains nothing by aiming far below the error of its links.
  constexpr double fall = 0.05;
  const int count = nearby_.sources();
  const bool whole = b.sites() == Sites::All;
  const double twice_mass = judge_.impl().description().schur.factor;
  const double diagonal = whole ? twice_mass : std::sqrt(twice_mass * twice_mass + demand.shift);
  const Dagger direction = whole ? dagger : Dagger::No;
  fill_zero(b_);
  combine(b_.part(b.sites()), {{{1}, b}});
  axpby(1, b_, 0, r_);
  fill_zero(x_);

  const std::vector<double> sizes = norms(b_, count);
  std::vector<std::vector<double>> residuals = {sizes};  // before each round
  Effort total = {
      .sources = std::vector<Convergence>(count), .precision = Precision::Half, .links = LinkPrecision::Quarter};
  while (true) {
    const std::vector<double>& now = residuals.back();
    Demand rest = demand;
    std::vector<double> aims(count, HUGE_VAL);
    for (int i = 0; i < count; ++i) {
      Outcome& outcome = total.sources[i].outcome;
      const double target = demand.sources[i].target * sizes[i];
      if (!(now[i] > target)) outcome = whole ? Outcome::Converged : Outcome::Drifted;
      // The first round may raise a residual that lay in the low modes. What it leaves is noise, which later ones
      // lower.
      const bool is_slow = residuals.size() > 3 && now[i] > 0.1 * residuals.end()[-3][i];
      if (outcome == Outcome::Running && is_slow) outcome = Outcome::Drifted;
      if (outcome != Outcome::Running) continue;
      aims[i] = std::max(fall * now[i], 0.8 * target);
      rest.sources[i].scale *= aims[i] / sizes[i];
      if (rest.sources[i].limit != no_limit) rest.sources[i].limit -= total.sources[i].iterations;
    }
    if (std::ranges::min(aims) == HUGE_VAL) break;
    const Effort effort = round(rest, aims, diagonal, direction);
    judge_.apply(r_, x_, Form::Hop, direction);
    combine(r_, {{{1}, b_}, {{1}, r_}, {{-diagonal}, x_}});
    residuals.push_back(norms(r_, count));
    total.flops += effort.flops;
    total.bytes += effort.bytes + nearby_.bytes() +
                   cost(b.lattice().global(), judge_.action(), Form::Full, judge_.options()).bytes;
    for (int i = 0; i < count; ++i) {
      total.sources[i].iterations += effort.sources[i].iterations;
      if (effort.sources[i].outcome != Outcome::Converged) total.sources[i].outcome = effort.sources[i].outcome;
    }
  }
  axpby(whole ? 1 : 1 / diagonal, x_.part(x.sites()), 0, x);
  return total;
}

}  // namespace kdslash
