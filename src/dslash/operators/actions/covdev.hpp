// The covariant hop: one parallel transport of a whole spinor.
#pragma once

#include "operators/actions/wilson.hpp"

namespace kdslash {

inline Parameters parameters_of(Covdev& p) {
  return {{"direction", p.direction, "For covdev: 0 to 3 are +x, +y, +z, +t, and 4 to 7 their opposites", 0, 7}};
}
inline Description description_of(const Covdev& p) {
  const int leg = 2 * (p.direction % 4) + p.direction / 4;
  return {
      .stencil = Stencil{.family = Family::Covdev, .spins = 4, .face_spins = 4, .only_leg = leg},
      .slices = Slices{},
      .site_terms = site_terms({}),
      .forms = Forms{.offered = {Form::Hop, Form::Full},
                     .factors = [](Recipe /*recipe*/, Dagger dagger) { return usual_factors(Recipe::Hop, dagger); }},
      .flops = Flops{.hop = 264, .combine = 0},
      .schur = SchurForm{Spectrum::None}};
}

}  // namespace kdslash
