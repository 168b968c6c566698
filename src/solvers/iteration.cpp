#include "solvers/iteration.hpp"

#include "core/message.hpp"
#include "fields/by_source.hpp"
#include "operators/cost.hpp"

namespace kdslash {
namespace {

double field_bytes(const FermionField& field) {
  return parity_bytes(field.lattice().global(), field.shape(), field.precision());
}

// Well within what the precision resolves.
double update_fall(Precision precision) {
  return precision == Precision::Double ? 1e-12 : precision == Precision::Single ? 1e-4 : 1e-2;
}

Work make_work(const LinearOperator& sloppy) {
  const FermionField r = sloppy.make_field();
  if (r.sites() == Sites::All) throw Error("the fields of a LinearOperator must hold one parity");
  if (sloppy.sources() != 1 && sloppy.sources() != r.shape().slices)
    throw Error("a LinearOperator must have one source, or one for each slice");
  return {sloppy, r, {r.lattice(), r.shape(), std::min(r.precision(), Precision::Single), r.sites()}, {}, {sloppy, r}};
}

}  // namespace

Iteration::Iteration(const LinearOperator& exact, const LinearOperator& sloppy, const SolverOptions& options)
    : exact_(exact), options_(options), work_(make_work(sloppy)), scratch_(exact.make_field()) {
  prepare(options.method.value_or(Method::Cg));
}

void Iteration::prepare(Method method) {
  if (method == method_) return;
  method_ = method;
  forget_graph();
  while (std::ssize(work_.fields) < (method == Method::Cg ? cg(work_.system) : bicgstab()).fields)
    work_.fields.push_back(work_.system.make_field());
  // BiCGStab's usual shadow, the source, is soon orthogonal to the residual if it is a point source.
  if (method == Method::BiCgStab) fill_random(work_.fields[0], 0x5ad0);
}

void Iteration::reliable_update(FermionField& x, const FermionField& b, double shift) {
  axpby(1, work_.partial, 1, x);
  fill_zero(work_.partial);
  exact_.apply(scratch_, x, Dagger::No);
  if (shift != 0) axpby(shift, x, 1, scratch_);
  combine(work_.r, {1}, b, {-1}, scratch_);
}

void Iteration::solve(FermionField& x, FermionField& b, const std::vector<double>& targets,
                      const std::vector<double>& scales, Tally& tally, double shift) {
  prepare(tally.method);
  const KrylovMethod method = tally.method == Method::Cg ? cg(work_.system) : bicgstab();
  const int sources = work_.scalars.sources();
  // Sources of norm 1 keep every sum within the range of a float.
  const std::vector<double> sizes = norms(b, sources);
  PerSource down(sources);
  PerSource up(sources);
  std::vector<Scalars> start(sources);
  for (int i = 0; i < sources; ++i) {
    const bool wanted = targets[i] < 1 && sizes[i] > 0;
    down[i] = wanted ? 1 / sizes[i] : 0;
    up[i] = wanted ? sizes[i] : 0;
    start[i] = {.target2 = targets[i] * targets[i],
                .shift = shift,
                .fall = update_fall(std::max(work_.system.narrowest(), work_.r.precision())),
                .limit = options_.max_iterations - tally.sources[i].iterations,
                .outcome = wanted ? Outcome::Running : Outcome::Converged};
  }
  scale(b, down);
  combine(work_.r, {1}, b, {0}, b);
  fill_zero(x);
  work_.scalars.set(start);

  const double step_bytes = method.applications * work_.system.bytes() + method.traffic * field_bytes(work_.r) +
                            method.solution_traffic * field_bytes(work_.partial);
  const double update_bytes =
      exact_.bytes() + 4 * field_bytes(x) + 2 * field_bytes(work_.partial) + 6 * field_bytes(work_.r);
  const auto counted = [&] {
    ++tally.steps;
    tally.bytes += step_bytes;
    if (!options_.progress) return;
    double worst = 0;
    for (int i = 0; i < sources; ++i)
      worst = std::max(worst, up[i] != 0.0 ? scales[i] * std::sqrt(std::abs(work_.scalars.seen()[i].residual2)) : 0);
    options_.progress(tally.steps, worst);
  };
  // A callback that threw may have left something.
  fill_zero(work_.partial);
  while (true) {
    method.resume(work_);
    work_.scalars.wait();
    if (work_.scalars.seen().front().halted) break;
    work_.scalars.iterate([&] { method.step(work_); }, counted);
    reliable_update(x, b, shift);
    tally.bytes += update_bytes;
  }
  scale(x, up);

  for (int i = 0; i < sources; ++i) {
    const Scalars& own = work_.scalars.seen()[i];
    Tally::Source& source = tally.sources[i];
    source.iterations += own.iterations;
    tally.flops += work_.system.flops() * method.applications * own.iterations;
    if (own.outcome == Outcome::Converged) continue;
    source.stalled = own.outcome != Outcome::Limit;
    source.failure = own.outcome == Outcome::Limit
                         ? concat("the limit of ", options_.max_iterations, " iterations was reached")
                     : own.outcome == Outcome::Stalled ? "the true residual has stopped falling"
                                                       : "the iteration broke down: the residual is not finite";
  }
}

}  // namespace kdslash
