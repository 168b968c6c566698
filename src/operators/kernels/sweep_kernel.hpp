// The *sweep*: both passes of a Schur form in one TeamPolicy kernel.
//
// Apart, each pass reads all links, from its own parity's copy, and the field between them goes through memory. Here
// the second follows the first by a few time slices, and reads the first one's links. Both are then still in the outer
// cache, which saves nearly half of the traffic. Each team runs one share of one pass, with that pass's usual kernel.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

template <Precision precision, int reals, bool second>
class SweepLegs : public OwnLegs<precision, 1, WilsonStencil<precision, reals>, false> {
  using Own = OwnLegs<precision, 1, WilsonStencil<precision, reals>, false>;

 public:
  using Real = Scalar<precision>;
  static constexpr Reuse input = second ? Reuse::Fresh : Reuse::Likely;

  SweepLegs(const PassContext& context, const Pass& pass, const Blocking& blocking)
      : Own(context, pass, blocking), links_(context.links, second ? 1 - pass.parity : pass.parity) {}

  // The second pass finds a link at the far end of its leg, where it is the adjoint of the opposite leg's.
  KDSLASH_INLINE HalfSpinor<Real> link_times(int number, const Site& /*site*/, const Step<Real>& step,
                                             const HalfSpinor<Real>& half) const {
    const Leg leg = this->stencil_.leg(number);
    if constexpr (second) {
      const int index = links_.record(step.neighbour, /*inner_time=*/leg.axis == 3 && !step.wraps);
      return transport(adjoint(links_.template load<1, reals, Reuse::Never>(index, leg.side() ^ 1)), half);
    } else {
      return transport(links_.template load<1, reals, Reuse::Likely>(step.links, leg.side()), half);
    }
  }

 private:
  Links<precision, reals> links_;
};

template <class First, class Second>
struct SweepKernel {
  First first;
  Second second;
  SweepPlan plan;

  KDSLASH_INLINE void operator()(const Team& team) const {
    const SweepTask task = plan.take(team);
    if (task.second != 0) return second(team, task.share);
    first(team, task.share);
    plan.announce(team, task);
  }
};

}  // namespace kdslash
