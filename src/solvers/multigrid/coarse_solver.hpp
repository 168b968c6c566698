// The rough solve of a level that has a cycle of its own.
#pragma once

#include "core/streams.hpp"
#include "multigrid/coarse_system.hpp"

namespace kdslash {

class CoarseSolver {
 public:
  // `system` must outlive it. Collective.
  CoarseSolver(const CoarseSystem& system, Approximation cycle);

  // Sets x so that the residual of each source falls to a fifth, unless it stands still or 16 steps are too few. Leaves
  // the residual in the place of the source. Returns the traffic, without the cycle's. Collective.
  double solve(FermionField& x, FermionField& r);

  // Of one source. Index 0 is the last step, and 1 the one before. A step that did not move has w2 = 0.
  struct Scalars {
    Complex<double> alpha = {};
    Array<Complex<double>, 2> beta = {};
    Array<double, 2> w2 = {};
    double target2 = 0;
    double mark2 = 0;  // |r|² when it last fell by a tenth
    int idle = 0;      // steps since then
    bool going = true;
  };

 private:
  const CoarseSystem& system_;
  Approximation cycle_;
  std::vector<FermionField> z_, w_;  // of the last three steps
  View<Scalars*> scalars_;
  Kokkos::View<int*, DeviceTraits::PinnedMemory> going_{"kdslash::multigrid::going", 1};  // sources that go on
  Event decided_;
};

}  // namespace kdslash
