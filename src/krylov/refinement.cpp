#include "krylov/refinement.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "fields/fermion_data.hpp"
#include "kdslash/runtime.hpp"
#include "options/parameter.hpp"

namespace kdslash {
namespace {

// The sources that go on. After a stall, Multigrid takes over if it may. Else the precision rises, and if it cannot,
// the method changes to Cg.
std::vector<bool> still_going(Tally& tally, double tolerance, MPI_Comm comm) {
  const auto stalled = [&](const Tally::Source& source) { return source.stalled && source.residual > tolerance; };
  if ((tally.can_turn || tally.narrow || tally.method != Method::Cg) && std::ranges::any_of(tally.sources, stalled)) {
    if (tally.can_turn) {
      tally.interrupted = true;
    } else if (std::exchange(tally.narrow, false)) {
      tally.in_double = tally.raised = true;
    } else {
      warn(comm, concat(name(tally.method), " has stalled, so cg goes on from the best solution so far"));
      tally.method = Method::Cg;
      tally.in_double = false;
      tally.stalled_method = true;
    }
    for (Tally::Source& source : tally.sources) {
      if (std::exchange(source.stalled, false)) source.failure.clear();
    }
  }
  return mapped(tally.sources,
                [&](const auto& source) { return source.residual > tolerance && source.failure.empty(); });
}

SolveResult result_of(const Tally& tally) {
  SolveResult result = {.bytes = tally.bytes,
                        .failure = "",
                        .flops = tally.flops,
                        .sloppy = tally.sloppy,
                        .raised_precision = tally.raised};
  for (const Tally::Source& source : tally.sources) {
    const bool converged = source.residual <= tally.tolerance;
    accumulate(result, {.iterations = source.iterations,
                        .residual = source.residual,
                        .failure = converged ? "" : source.failure,
                        .sources = {{converged, source.iterations, source.residual}}});
  }
  return result;
}

}  // namespace

Refinement::Refinement(const FermionField& like, int sources, const SolverOptions& options)
    : sources_(sources),
      fresh_{options.method.value_or(Method::Cg), options.tolerance, options.max_iterations,
             std::vector<Tally::Source>(sources)},
      r_(like),
      candidate_(make_field()) {
  if (like.precision() != Precision::Double) throw Error("a solver's exact operator must be in double precision");
}

void check_bounds(const SolverOptions& options) {
  check_values(options);
  if (options.tolerance >= 1)
    throw BadSetting(concat("`tolerance` ", options.tolerance, ": it bounds a relative residual; give less than 1"));
}

void Refinement::set_limits(double tolerance, int max_iterations) {
  const SolverOptions limits = {.tolerance = tolerance, .max_iterations = max_iterations};
  require_same_values(r_.lattice().comm(), limits);
  check_bounds(limits);
  fresh_.tolerance = tolerance;
  fresh_.max_iterations = max_iterations;
}

void Refinement::check(const FermionField& x, const FermionField& b) const {
  for (const FermionField* field : {&x, &b}) {
    require_same_lattice(field->lattice(), r_.lattice());
    if (field->shape() == r_.shape() && field->precision() == Precision::Double && field->sites() == r_.sites())
      continue;
    throw Error("the source and the solution must be double fields, with the shape and the sites of make_field");
  }
  const int parity = parities_of(x).front();
  if (x.data().span(parity).packs == b.data().span(parity).packs)
    throw Error("solution and source are aliased; use two fields");
}

SolveResult Refinement::solve(FermionField& x, const FermionField& b, Start start, Tally tally) {
  const double tolerance = tally.tolerance;
  check(x, b);
  const Region region("kdslash::solve");
  fence();
  const double began = MPI_Wtime();
  SolveResult earlier;
  describe_setup(earlier);

  // r is held times a power of two that keeps its squares within the range of a double.
  std::vector<double> sizes = norms(b, sources_);
  PerSource up(sources_), down(sources_), minus(sources_);
  for (int i = 0; i < sources_; ++i) {
    up[i] = sizes[i] < 1e-100 ? 0x1p700 : sizes[i] > 1e100 ? 0x1p-700 : 1;
    minus[i] = -up[i];
  }
  combine(r_, up, b, {0}, b);
  if (up != PerSource(sources_, 1)) sizes = norms(r_, sources_);
  const auto residuals_of = [&](const FermionField& y) {
    tally.bytes += apply(r_, y);
    combine(r_, up, b, minus, r_);
    std::vector<double> residuals = norms(r_, sources_);
    for (int i = 0; i < sources_; ++i) residuals[i] /= sizes[i];
    return residuals;
  };

  // A guess that is no better than zero gives way to it.
  const std::vector<double> guessed = start == Start::Guess ? residuals_of(x) : std::vector<double>(sources_, 1);
  PerSource kept(sources_), dropped(sources_);
  for (int i = 0; i < sources_; ++i) {
    const bool finite = std::isfinite(sizes[i]);
    kept[i] = finite && guessed[i] < 1 ? 1 : 0;
    dropped[i] = kept[i] == 0.0 ? up[i] : 0;
    tally.sources[i].residual = sizes[i] == 0 ? 0 : !finite ? sizes[i] : std::min(1.0, guessed[i]);
    if (!finite) tally.sources[i].failure = "the source is not finite";
  }
  if (kept != PerSource(sources_, 1)) scale(x, kept);
  if (start == Start::Guess && kept != PerSource(sources_, 1)) combine(r_, kept, r_, dropped, b);

  for (bool stale = false;;) {
    const std::vector<bool> going = still_going(tally, tolerance, x.lattice().comm());
    if (std::ranges::count(going, true) == 0) break;
    if (stale) residuals_of(x);
    std::vector<double> targets(sources_), scales(sources_);
    for (int i = 0; i < sources_; ++i) {
      scales[i] = tally.sources[i].residual;
      targets[i] = going[i] ? 0.9 * tolerance / scales[i] : HUGE_VAL;
      // In equal steps, so that the last is not a short one.
      if (targets[i] < least_fall_)
        targets[i] = std::pow(targets[i], 1 / std::ceil(std::log(targets[i]) / std::log(least_fall_)));
      down[i] = going[i] ? 1.0 / up[i] : 0;
    }
    correct(candidate_, r_, targets, scales, tally);
    combine(candidate_, down, candidate_, {1}, x);
    const std::vector<double> reached = residuals_of(candidate_);
    stale = false;
    for (int i = 0; i < sources_; ++i) {
      Tally::Source& source = tally.sources[i];
      const bool better = going[i] && reached[i] < source.residual;
      kept[i] = better ? 0 : 1;
      dropped[i] = better ? 1 : 0;
      stale = stale || (going[i] && !better);
      if (going[i] && source.failure.empty() && !tally.interrupted && !(reached[i] < 0.9 * source.residual)) {
        source.failure = "the true residual has stopped falling";
        source.stalled = tally.narrow;
      }
      if (better) source.residual = reached[i];
    }
    combine(x, kept, x, dropped, candidate_);
  }
  fence();
  SolveResult result = result_of(tally);
  result.changed_method = tally.stalled_method;
  result.method = tally.method;
  describe_setup(result);
  result.seconds = MPI_Wtime() - began - (result.setup_seconds - earlier.setup_seconds);
  return result;
}

}  // namespace kdslash
