// A GPU's staggered hop for several sources. A link takes more work to load and expand than to multiply by a
// colour vector, so each thread has a *batch* of a site's sources, and expands each link once for all of them.
#pragma once

#include "operators/kernels/legs.hpp"

namespace kdslash {

// With n threads for a site, the one whose first source is s has s, s + n, s + 2 n and so on. So neighbouring threads
// read neighbouring records.
template <Precision precision, class Stencil, bool ghosts, int sources>
class BatchHop : public OwnLegs<precision, Stencil, true, ghosts> {
  using Own = OwnLegs<precision, Stencil, true, ghosts>;
  using Spin = typename Stencil::Spin;
  using Input = Fermions<precision, Spin::count>;

 public:
  using Own::Own;
  using typename Own::Real;
  static constexpr int batch = sources;

  // Calls finish(place, its hop) for each source of the batch.
  KDSLASH_INLINE void for_each_source(const Site& site, const auto& finish) const {
    // One that lies beyond the last source repeats the first, and is not stored.
    Array<int, batch> offsets;
    Array<Vector<Real, Spin::count>, batch> sums = {};
    KDSLASH_UNROLL
    for (int i = 0; i < batch; ++i) {
      const int offset = i * this->order_.slices().value();
      offsets[i] = site.place.slice + offset < this->in_.slices() ? offset : 0;
    }
    // Given all legs at once, the compiler loads far ahead, for which doubles leave no registers.
    constexpr int run = precision == Precision::Double ? 2 : Own::count;
    KDSLASH_ROLLED
    for (int first = 0; first < Own::count; first += run) {
      KDSLASH_UNROLL
      for (int leg = 0; leg < run; ++leg) add_leg(sums, run == Own::count ? leg : first + leg, site, offsets);
    }
    KDSLASH_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (i == 0 || offsets[i] > 0) finish(Place{site.place.group, site.place.slice + offsets[i], 0}, sums[i]);
    }
  }

 private:
  KDSLASH_INLINE void add_leg(auto& sums, int number, const Site& site, const Array<int, batch>& offsets) const {
    const Step<Real> step = Own::step(number, site);
    Array<typename Input::template Fetched<1>, batch> fetched;
    KDSLASH_UNROLL
    for (int i = 0; i < batch; ++i) fetched[i] = fetch(number, step, offsets[i]);
    const Matrix<Real> link = this->link(number, step);
    KDSLASH_UNROLL
    for (int i = 0; i < batch; ++i) {
      const auto psi = Input::template decode<1>(fetched[i]);
      add(sums[i], step.weight * psi.scale, apply_link(link, psi.value));
    }
  }

  KDSLASH_INLINE auto fetch(int number, const Step<Real>& step, int offset) const {
    if constexpr (ghosts) {
      return this->boundary.template fetch<0>(step.neighbour + offset, step.leaves, this->stencil_.leg(number).side());
    } else {
      return this->in_.template fetch<1>(step.neighbour + offset);
    }
  }
};

}  // namespace kdslash
