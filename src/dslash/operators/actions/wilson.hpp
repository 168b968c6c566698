// Wilson fermions, and what every Wilson type shares.
#pragma once

#include "core/message.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {

// K = kappa, B = 1, and A = (C or identity) + i twist gamma5 tau3 - split tau1.
struct SiteMatrix {
  double kappa = 1;
  double identity = 1;
  std::optional<CloverCoefficients> clover = std::nullopt;
  double twist = 0;
  double split = 0;
};

SiteTerms site_terms(const SiteMatrix& matrix);

inline Stencil wilson_stencil(double anisotropy) {
  return {.family = Family::Wilson, .spins = 4, .face_spins = 2, .anisotropy = anisotropy};
}

// `flops` are those of A, and of its inverse.
inline Description wilson_type(const SiteMatrix& matrix, double anisotropy, const Slices& slices, double flops,
                               Spectrum spectrum) {
  const double sum = 1 + 3 * anisotropy;
  return {.stencil = wilson_stencil(anisotropy),
          .slices = slices,
          .site_terms = site_terms(matrix),
          // Dividing by the clover term narrows the spectrum. Any other A is a multiple of a unitary matrix, or nearly.
          .forms = Forms{.factors = matrix.clover ? symmetric_factors : usual_factors},
          .flops = Flops{.hop = 1320, .site_term = flops, .inverse = flops},
          .schur = SchurForm{spectrum},
          .doubt = matrix.kappa < 0 || matrix.kappa > 1 / sum
                       ? concat("kappa is not between 0 and ", 1 / sum, "; it is 1 / (2 (", sum, " + bare mass))")
                       : ""};
}

inline Parameter mass(double& value) { return {"mass", value, "Quark mass of the staggered and 5D operators"}; }
inline Parameter kappa(double& value) { return {"kappa", value, "Hopping parameter of the Wilson types"}; }
inline Parameter anisotropy(double& value) {
  return {"anisotropy", value, "Weight of the spatial hops of the Wilson types and 5D operators", above_zero};
}

inline Parameters parameters_of(Wilson& p) { return {kappa(p.kappa), anisotropy(p.anisotropy)}; }
inline Description description_of(const Wilson& p) {
  return wilson_type({.kappa = p.kappa}, p.anisotropy, {}, 0, Spectrum::RightHalfPlane);
}

}  // namespace kdslash
