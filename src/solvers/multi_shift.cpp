// The Krylov space does not depend on the shift, and the residuals of all shifts stay parallel (Jegerlehner,
// hep-lat/9612014). That holds only while none is replaced, so there are no reliable updates here.
#include "solvers/multi_shift.hpp"

#include <algorithm>

#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

using Shift = MultiShift::Shift;

struct ShiftStep {
  Shift* all;
  int shifts;

  KDSLASH_INLINE void operator()(Scalars& own, int source, const double* totals) const {
    const double memory = own.iterations == 0 ? 0 : own.beta.re / own.alpha.re;
    cg_scalars(own, totals, false);
    const double alpha = own.alpha.re;
    bool any = false;
    for (int j = 0; j < shifts; ++j) {
      Shift shift = all[source * shifts + j];
      shift.moves = shift.active && own.moves;
      if (shift.moves) {
        const double ratio = 1 / (1 + alpha * shift.excess + alpha * memory * (1 - shift.zeta / shift.last_zeta));
        shift.last_zeta = shift.zeta;
        shift.zeta *= ratio;
        shift.alpha = alpha * ratio;
        shift.beta = own.beta.re * ratio * ratio;
        ++shift.iterations;
      }
      shift.active = shift.moves && shift.zeta * shift.zeta * own.residual2 > shift.target2;
      any = any || shift.active;
      all[source * shifts + j] = shift;
    }
    own.active = any && own.iterations < own.limit;
    own.due = false;
  }
};

// z -= alpha w and p = z + beta p; and for each shift x += alpha p, then p = zeta z + beta p.
template <Precision precision, int count, int lanes>
void update_shifts(const FermionField& residual, const FermionField& direction, const FermionField& image,
                   const FermionSpan* spans, const Shift* all, int shifts, const DeviceScalars& device) {
  using Real = Lanes<Scalar<precision>, lanes>;
  using Solution = decltype(Access<precision, count>::solution(residual));
  const auto z = Access<precision, count>::of(residual);
  const auto p = Access<precision, count>::of(direction);
  const auto w = Access<precision, count>::of(image);
  const Scalars* const scalars = device.on_device();
  for_each_record<lanes>(
      "kdslash::multi_shift::update", residual, device.sources(), KOKKOS_LAMBDA(int i, int source) {
        const Scalars& own = scalars[source];
        if (!own.moves) return;
        const auto old = p.template load<lanes>(i);
        auto rest = z.template load<lanes>(i);
        add(rest, broadcast<Real>(-own.alpha.re), w.template load<lanes>(i));
        add(rest, broadcast<Real>(-own.alpha.re * own.shift), old);
        auto next = rest;
        add(next, broadcast<Real>(own.beta.re), old);
        keep<lanes>(z, i, rest);
        keep<lanes>(p, i, next);
        for (int j = 0; j < shifts; ++j) {
          const Shift& shift = all[source * shifts + j];
          if (!shift.moves) continue;
          const Solution x(spans[2 * j]);
          const Fermions<precision, count> own_p(spans[2 * j + 1]);
          const auto last = own_p.template load<lanes>(i);
          auto sum = x.template load<lanes>(i);
          add(sum, broadcast<Real>(shift.alpha), last);
          next = times(broadcast<Real>(shift.zeta), rest);
          add(next, broadcast<Real>(shift.beta), last);
          x.template store<lanes>(i, sum);
          own_p.template store<lanes>(i, next);
        }
      });
}

// Below this, the true residuals no longer follow the iterated ones.
double useful_residual(Precision precision) {
  return precision == Precision::Double ? 0 : precision == Precision::Single ? 1e-7 : 1e-4;
}

}  // namespace

MultiShift::MultiShift(const LinearOperator& sloppy, const std::vector<double>& shifts, const SolverOptions& options)
    : system_(sloppy),
      shifts_(shifts),
      options_(options),
      z_(sloppy.make_field()),
      p_(sloppy.make_field()),
      w_(sloppy.make_field()),
      of_shifts_("kdslash::multi_shift::scalars", shifts.size() * sloppy.sources()),
      scalars_(sloppy, z_) {
  std::vector<FermionSpan> spans;
  for (std::size_t j = 0; j < shifts.size(); ++j) {
    x_.emplace_back(z_.lattice(), z_.shape(), std::min(z_.precision(), Precision::Single), z_.sites());
    directions_.push_back(sloppy.make_field());
    for (const FermionField& field : {x_.back(), directions_.back()})
      spans.push_back(field.data().span(static_cast<int>(z_.sites())));
  }
  spans_ = to_device("kdslash::multi_shift::fields", spans.data(), spans.size());
}

void MultiShift::step() {
  const int shifts = static_cast<int>(shifts_.size());
  system_.apply(w_, p_, Dagger::No);
  cg_sums(z_, p_, w_, scalars_);
  scalars_.decide<5, Moment::End>(ShiftStep{of_shifts_.data(), shifts});
  with_lanes_of(z_, [&]<Precision precision, int count, int lanes>() {
    update_shifts<precision, count, lanes>(z_, p_, w_, spans_.data(), of_shifts_.data(), shifts, scalars_);
  });
}

void MultiShift::solve(const FermionField& b, const std::vector<double>& targets, std::vector<Tally>& tallies) {
  const int sources = scalars_.sources();
  const double least = std::ranges::min(shifts_);
  const double floor = useful_residual(std::max(system_.narrowest(), z_.precision()));
  sizes_ = norms(b, sources);
  PerSource down(sources);
  std::vector<Scalars> start(sources);
  std::vector<Shift> shifts;
  for (int i = 0; i < sources; ++i) {
    // The refinement deals with a source whose squares are out of range.
    if (std::isnan(sizes_[i]) || sizes_[i] < 1e-150 || sizes_[i] > 1e150) sizes_[i] = 0;
    down[i] = sizes_[i] > 0 ? 1 / sizes_[i] : 0;
    for (std::size_t j = 0; j < shifts_.size(); ++j)
      shifts.push_back({.excess = shifts_[j] - least, .target2 = std::pow(std::max(targets[j], floor), 2)});
    start[i] = {.target2 = std::pow(std::max(std::ranges::min(targets), floor), 2),
                .shift = least,
                .limit = options_.max_iterations,
                .active = sizes_[i] > 0,
                .halted = std::ranges::max(sizes_) == 0};
  }
  combine(z_, down, b, {0}, b);
  copy(p_, z_);
  for (FermionField& direction : directions_) axpby(1, z_, 0, direction);
  for (FermionField& x : x_) fill_zero(x);
  scalars_.set(start);
  copy_to_device(of_shifts_.data(), shifts.data(), shifts.size());

  Tally& first = tallies.front();
  const auto bytes = [](const FermionField& field) {
    return parity_bytes(field.lattice().global(), field.shape(), field.precision());
  };
  const double step_bytes = system_.bytes() + 8 * bytes(z_);
  scalars_.iterate([&] { step(); },
                   [&] {
                     ++first.steps;
                     first.bytes += step_bytes;
                     if (options_.progress)
                       options_.progress(first.steps, std::sqrt(std::abs(scalars_.seen().front().residual2)));
                   });
  copy_to_host(shifts.data(), of_shifts_.data(), shifts.size());
  for (int i = 0; i < sources; ++i) {
    first.flops += system_.flops() * scalars_.seen()[i].iterations;
    for (std::size_t j = 0; j < shifts_.size(); ++j) {
      // Two sources here may serve one of the caller's.
      int& iterations = tallies[j].sources[i % tallies[j].sources.size()].iterations;
      iterations = std::max(iterations, shifts[i * shifts_.size() + j].iterations);
      first.bytes += 2.0 * shifts[i * shifts_.size() + j].iterations * (bytes(z_) + bytes(x_[0])) / sources;
    }
  }
}

}  // namespace kdslash
