// The recurrence of krylov/gcr.cpp, but each step is made orthogonal to the last two alone (Orthomin). Then all sums of
// a step fit one kernel, and are queued like Cg's: they go the way of the faces, and the scalars stay on the device.
// The host only learns whether to queue another step, while the vectors are being updated.
#include "multigrid/coarse_solver.hpp"

#include "blocks/vectors.hpp"
#include "halo/transport_choice.hpp"
#include "krylov/vector_kernels.hpp"

namespace kdslash {
namespace {

using Scalars = CoarseSolver::Scalars;

// Index 0 of z and w is the new step.
template <int lanes>
struct StepKernels {
  const Scalars* scalars;
  Triples x, r;
  Array<Triples, 3> z, w;

  KDSLASH_INLINE void operator()(int i, int /*source*/, Sums<8>& sums) const {
    const auto new_w = w[0].load<lanes>(i), residual = r.load<lanes>(i);
    sums.add(0, dot(w[1].load<lanes>(i), new_w));
    sums.add(2, dot(w[2].load<lanes>(i), new_w));
    sums.add(4, dot(new_w, residual));
    sums.add(6, real_dot(new_w, new_w));
    sums.add(7, real_dot(residual, residual));
  }

  KDSLASH_INLINE void operator()(int i, int source) const {
    const Scalars& own = scalars[source];
    if (own.w2[0] == 0) return;
    advance(x, own.alpha, z, own, i);
    advance(r, -own.alpha, w, own, i);
  }

  // v −= Σ β_j v_j, and sum += factor v.
  KDSLASH_INLINE static void advance(const Triples& sum, const Complex<double>& factor, const Array<Triples, 3>& v,
                                     const Scalars& own, int i) {
    auto direction = v[0].load<lanes>(i), total = sum.load<lanes>(i);
    if (abs2(own.beta[0]) > 0) axpy(direction, -own.beta[0], v[1].load<lanes>(i));
    if (abs2(own.beta[1]) > 0) axpy(direction, -own.beta[1], v[2].load<lanes>(i));
    axpy(total, factor, direction);
    v[0].store<lanes, Reuse::Likely>(i, direction);
    sum.store<lanes, Reuse::Likely>(i, total);
  }
};

struct DecideStep {
  Scalars* scalars;
  int sources;
  bool first;
  int* going;

  KDSLASH_INLINE bool decide(Scalars& own, const double* totals) const {
    constexpr double fall = 0.2;
    // Poor null vectors leave modes that no step removes. Each level that tried on would multiply the cost of a cycle.
    constexpr int patience = 3;
    if (first) own = {.target2 = fall * fall * totals[7], .mark2 = totals[7]};
    double w2 = totals[6];
    for (int j = 0; j < 2; ++j) {
      own.beta[j] =
          own.w2[j] > 0 ? 1 / own.w2[j] * Complex<double>{totals[2 * j], totals[2 * j + 1]} : Complex<double>{};
      w2 -= abs2(own.beta[j]) * own.w2[j];
    }
    // If the earlier steps all but span w, the rest is lost in rounding.
    const bool moves = own.going && w2 > 1e-5 * totals[6];
    own.w2[1] = own.w2[0];
    own.w2[0] = moves ? w2 : 0;
    if (moves) own.alpha = 1 / w2 * Complex<double>{totals[4], totals[5]};
    const double r2 = totals[7] - abs2(own.alpha) * w2;
    own.idle = r2 < 0.9 * own.mark2 ? 0 : own.idle + 1;
    if (own.idle == 0) own.mark2 = r2;
    own.going = moves && r2 > own.target2 && own.idle < patience;
    return own.going;
  }

  KDSLASH_INLINE void operator()(const Team& team, const double* totals) const {
    int count = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, sources),
        [&](int source, int& sum) { sum += decide(scalars[source], totals + 8 * source) ? 1 : 0; }, count);
    if (team.team_rank() == 0) *going = count;
  }
};

Array<Triples, 3> triples_of(const std::vector<FermionField>& steps) {
  return {{Triples(span_of(steps[0])), Triples(span_of(steps[1])), Triples(span_of(steps[2]))}};
}

}  // namespace

CoarseSolver::CoarseSolver(const CoarseSystem& system, Approximation cycle)
    : system_(system),
      cycle_(std::move(cycle)),
      z_(make_vectors(3, system.make_field(), 1, Precision::Single)),
      w_(make_vectors(3, system.make_field(), 1, Precision::Single)),
      scalars_("kdslash::multigrid::scalars", system.sources()) {}

double CoarseSolver::solve(FermionField& x, FermionField& r) {
  constexpr int max_steps = 16;
  const int sources = system_.sources();
  Summation& summation = Summation::shared();
  fill_zero(x);
  int steps = 0;
  for (going_(0) = sources; going_(0) > 0 && steps < max_steps; ++steps) {
    std::ranges::rotate(z_, z_.end() - 1);
    std::ranges::rotate(w_, w_.end() - 1);
    cycle_(z_[0], r);
    system_.apply(w_[0], z_[0], Dagger::No);
    with_lanes<Precision::Single>(r.data().layout.lanes, [&]<int lanes>() {
      const StepKernels<lanes> kernels = {scalars_.data(), Triples(span_of(x)), Triples(span_of(r)), triples_of(z_),
                                          triples_of(w_)};
      summation.gather<8, lanes>("kdslash::multigrid::step_sums", r, sources, kernels);
      summation.conclude(r.lattice().comm(), sums_of(r.lattice()),
                         DecideStep{scalars_.data(), sources, steps == 0, going_.data()});
      decided_.record(Space());
      for_each_record<lanes>("kdslash::multigrid::step", r, sources, kernels);
    });
    decided_.wait();
  }
  return steps * system_.bytes();
}

}  // namespace kdslash
