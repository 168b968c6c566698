// The Krylov space does not depend on the shift, and the residuals of all shifts stay parallel (Jegerlehner,
// hep-lat/9612014). That holds only while none is replaced, so there are no reliable updates here.
#include "krylov/multi_shift.hpp"

#include <algorithm>

#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

using Shift = MultiShift::Shift;

struct ShiftStep : CgSums {
  Shift* all;
  int shifts;
  int fewest;

  KDSLASH_INLINE void decide(CgState& own, const double* totals) const {
    const double memory = own.iterations == 0 ? 0 : own.beta / own.alpha;
    take(own, totals);
    const double alpha = own.alpha;
    int active = 0;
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
      all[own.source * shifts + j] = shift;
    }
    own.need = active >= fewest && own.iterations < own.limit ? Need::Iteration : Need::Nothing;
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

MultiShift::MultiShift(const LinearOperator& sloppy, const std::vector<double>& shifts, const SolverOptions& options,
                       Precision refined_in)
    : QueuedMethod(make_problem(sloppy), Pace::Steady),
      shifts_(shifts),
      options_(options),
      fewest_(refined_in > r_.precision() ? 2 : 1) {
  std::vector<FermionSpan> spans;
  for (std::size_t j = 0; j < shifts.size(); ++j) {
    spans.push_back(span_of(
        solutions_.emplace_back(j == 0 ? x_ : FermionField(x_.lattice(), x_.shape(), x_.precision(), x_.sites()))));
    spans.push_back(span_of(directions_.emplace_back(sloppy.make_field())));
  }
  spans_ = to_device("kdslash::multi_shift::fields", spans.data(), spans.size());
}

void MultiShift::step() {
  const int shifts = static_cast<int>(shifts_.size());
  system_.apply(w_, p_, Dagger::No);
  reduce("kdslash::multi_shift::sums", ShiftStep{{}, of_shifts_.data(), shifts, fewest_}, r_, p_, w_);
  update("kdslash::multi_shift::update", ShiftUpdate{spans_.data(), of_shifts_.data(), shifts}, r_, p_, w_);
}

void MultiShift::solve(const FermionField& b, const std::vector<double>& targets, std::vector<Tally>& tallies) {
  const int sources = system_.sources();
  const double least = std::ranges::min(shifts_);
  const double floor = useful_residual(std::max(system_.narrowest(), r_.precision()));
  sizes_ = norms(b, sources);
  PerSource down(sources);
  std::vector<Convergence> first_states(sources);
  std::vector<Shift> shifts;
  for (int i = 0; i < sources; ++i) {
    // The refinement deals with a source whose squares are out of range.
    if (std::isnan(sizes_[i]) || sizes_[i] < 1e-150 || sizes_[i] > 1e150) sizes_[i] = 0;
    down[i] = sizes_[i] > 0 ? 1 / sizes_[i] : 0;
    for (std::size_t j = 0; j < shifts_.size(); ++j)
      shifts.push_back({.excess = shifts_[j] - least, .target2 = std::pow(std::max(targets[j], floor), 2)});
    first_states[i] = {.target2 = std::pow(std::max(std::ranges::min(targets), floor), 2),
                       .shift = least,
                       .need = sizes_[i] > 0 ? Need::Iteration : Need::Nothing,
                       .halted = std::ranges::max(sizes_) == 0};
    first_states[i].set_limit(tallies.front().max_iterations);
  }
  combine(r_, down, b, {0}, b);
  copy(p_, r_);
  for (FermionField& direction : directions_) axpby(1, r_, 0, direction);
  for (FermionField& x : solutions_) fill_zero(x);
  start(first_states);
  copy_to_device(of_shifts_.data(), shifts.data(), shifts.size());

  for (Tally& tally : tallies) tally.sloppy = r_.precision();
  Tally& first = tallies.front();
  const double step_bytes = system_.bytes() + cost().fields * field_bytes(r_);
  iterate([&] {
    ++first.steps;
    first.bytes += step_bytes;
    if (options_.progress) options_.progress(first.steps, std::sqrt(std::abs(this->sources().front().residual2)));
  });
  copy_to_host(shifts.data(), of_shifts_.data(), shifts.size());
  for (int i = 0; i < sources; ++i) {
    first.flops += system_.flops() * this->sources()[i].iterations;
    for (std::size_t j = 0; j < shifts_.size(); ++j) {
      // Two sources here may serve one of the caller's.
      int& iterations = tallies[j].sources[i % tallies[j].sources.size()].iterations;
      iterations = std::max(iterations, shifts[i * shifts_.size() + j].iterations);
      first.bytes += 2.0 * shifts[i * shifts_.size() + j].iterations * (field_bytes(r_) + field_bytes(x_)) / sources;
    }
  }
}

}  // namespace kdslash
