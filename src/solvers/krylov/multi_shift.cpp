// Multi-shift Cg (Jegerlehner, hep-lat/9612014). The least shift runs as in cg.cpp, with α, β and the residual z. The
// residual of one that is larger by σ stays parallel to that, as ζ z. With α₋, β₋ and ζ₋ of the step before:
//
//   ρ = 1 / (1 + α σ + (α β₋ / α₋) (1 − ζ / ζ₋)),   ζ' = ρ ζ,   x += ρ α p,   p = ζ' z' + ρ² β p.
//
// That holds only while no residual is replaced, so there are no reliable updates here.
#include "krylov/multi_shift.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

using Shift = MultiShift::Shift;

struct ShiftStep : CgSums {
  Shift* all;
  int shifts;
  double hand_over;

  KDSLASH_INLINE void decide(CgState& own, const double* totals) const {
    const double memory = own.iterations == 0 ? 0 : own.beta / own.alpha;
    take(own, totals);
    const double alpha = own.alpha;
    int active = 0;
    bool far = false;  // whether the last of those has much of its way left
    for (int j = 0; j < shifts; ++j) {
      Shift shift = all[own.source * shifts + j];
      shift.moves = shift.active && own.moves;
      if (shift.moves) {
        const double ratio = 1 / (1 + alpha * shift.excess + alpha * memory * (1 - shift.zeta / shift.last_zeta));
        shift.last_zeta = shift.zeta;
        shift.zeta *= ratio;
        shift.alpha = alpha * ratio;
        shift.beta = own.beta * ratio * ratio;
        ++shift.iterations;
      }
      shift.active = shift.moves && shift.zeta * shift.zeta * own.residual2 > shift.target2;
      active += shift.active ? 1 : 0;
      if (shift.active) far = std::log(shift.zeta * shift.zeta * own.residual2) > hand_over * std::log(shift.target2);
      all[own.source * shifts + j] = shift;
    }
    const bool needed = active > 1 || (active == 1 && (hand_over == 0 || !far));
    own.need = needed && own.iterations < own.last_iteration() ? Need::Iteration : Need::Nothing;
  }
};

// z −= α w and p = z + β p; and for each shift x += α p, then p = ζ z + β p.
struct ShiftUpdate {
  const FermionSpan* spans;
  const Shift* all;
  int shifts;

  KDSLASH_INLINE void operator()(const CgState& own, auto x_at, auto z_at, auto p_at, auto w_at) const {
    if (!own.moves) return;
    const auto p = p_at.load();
    auto z = z_at.load();
    axpy(z, -own.alpha, w_at.load());
    axpy(z, -own.alpha * own.shift, p);
    auto next = z;
    axpy(next, own.beta, p);
    z_at.keep(z);
    p_at.keep(next);
    for (int j = 0; j < shifts; ++j) {
      const Shift& shift = all[own.source * shifts + j];
      if (!shift.moves) continue;
      const auto own_x = x_at.of(spans[2 * j]);
      const auto own_p = p_at.of(spans[2 * j + 1]);
      // The least shift's direction is p itself.
      const auto last = shift.excess == 0 ? p : own_p.load();
      auto x = own_x.load();
      axpy(x, shift.alpha, last);
      own_x.store(x);
      if (shift.excess == 0) continue;
      next = times(spread<decltype(z[0].re)>(shift.zeta), z);
      axpy(next, shift.beta, last);
      own_p.store(next);
    }
  }
};

// Below this, the true residuals no longer follow the iterated ones.
double useful_residual(Precision precision) {
  return precision == Precision::Double ? 0 : precision == Precision::Single ? 1e-7 : 1e-4;
}

}  // namespace

MultiShift::MultiShift(const LinearOperator& sloppy, int shifts, Precision refined_in)
    : QueuedMethod(make_workspace(sloppy), Pace::Steady),
      hand_over_(refined_in <= r_.precision()          ? 0
                 : r_.precision() == Precision::Double ? 0.6
                                                       : 1),
      of_shifts_("kdslash::multi_shift::scalars", shifts * shown_.size()) {
  std::vector<FermionSpan> spans;
  for (int j = 0; j < shifts; ++j) {
    spans.push_back(span_of(
        solutions_.emplace_back(j == 0 ? x_ : FermionField(x_.lattice(), x_.shape(), x_.precision(), x_.sites()))));
    spans.push_back(span_of(directions_.emplace_back(sloppy.make_field())));
  }
  spans_ = to_device("kdslash::multi_shift::fields", spans.data(), spans.size());
}

void MultiShift::step() {
  system_.apply(w_, p_, Dagger::No);
  reduce("kdslash::multi_shift::sums", ShiftStep{{}, of_shifts_.data(), shifts(), hand_over_}, r_, p_, w_);
  update("kdslash::multi_shift::update", ShiftUpdate{spans_.data(), of_shifts_.data(), shifts()}, r_, p_, w_);
}

std::vector<SolveResult> MultiShift::solve(const FermionField& b, const std::vector<double>& shifts,
                                           const std::vector<double>& targets, const SolverOptions& options) {
  const double least = std::ranges::min(shifts);
  const double floor = useful_residual(std::max(system_.narrowest(), r_.precision()));
  // The refinement deals with a source whose squares are out of range.
  sizes_ = mapped(norms(b, system_.sources()),
                  [](double size) { return std::complex(size > 1e-150 && size < 1e150 ? size : 0); });
  PerSource down;
  std::vector<Convergence> states;
  std::vector<Shift> scalars;
  for (const std::complex<double> size : sizes_) {
    down.push_back(size != 0.0 ? 1.0 / size : 0);
    for (std::size_t j = 0; j < shifts.size(); ++j)
      scalars.push_back({.excess = shifts[j] - least, .target2 = std::pow(std::max(targets[j], floor), 2)});
    states.push_back({.target2 = std::pow(std::max(std::ranges::min(targets), floor), 2),
                      .shift = least,
                      .limit = options.max_iterations,
                      .patience = kind_of(Method::Cg).patience_within(options.max_iterations),
                      .need = size != 0.0 ? Need::Iteration : Need::Nothing,
                      .halted = sizes_ == PerSource(sizes_.size(), 0)});
  }
  combine(r_, {{down, b}});
  copy(p_, r_);
  for (FermionField& direction : directions_) copy(direction, r_);
  for (FermionField& x : solutions_) fill_zero(x);
  start(states);
  copy_to_device(of_shifts_.data(), scalars.data(), scalars.size());

  int steps = 0;
  iterate([&] {
    ++steps;
    if (options.progress) options.progress(steps, std::sqrt(std::abs(sources().front().residual2)));
  });
  copy_to_host(scalars.data(), of_shifts_.data(), scalars.size());
  std::vector<SolveResult> accounts(shifts.size(), {.failure = "", .sloppy = r_.precision()});
  SolveResult& first = accounts.front();
  first.bytes = steps * (system_.bytes() + cost().fields * field_bytes(r_));
  for (const Convergence& source : sources()) first.flops += system_.flops() * source.iterations;
  for (std::size_t k = 0; k < scalars.size(); ++k) {
    accounts[k % shifts.size()].sources.push_back({.iterations = scalars[k].iterations});
    first.bytes += 2.0 * scalars[k].iterations * (field_bytes(r_) + field_bytes(x_)) / system_.sources();
  }
  return accounts;
}

}  // namespace kdslash
