// The Wilson types: plain, with the clover term, with a twisted mass, and as non-degenerate doublets.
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

// With the clover term, which setup/clover_field.cpp builds.

inline Parameter csw(double& value) { return {"csw", value, "Clover coefficient"}; }
inline Parameter csw_time(std::optional<double>& value) {
  return {"csw-time", value, "Clover coefficient of the planes that contain t; by default csw"};
}

template <class CloverType>
CloverCoefficients clover_of(const CloverType& p) {
  if (p.own_clover) return {1, 1, p.own_clover};
  return {p.kappa * p.csw, p.kappa * p.csw_time.value_or(p.csw)};
}

inline Parameters parameters_of(Clover& p) {
  return {kappa(p.kappa), csw(p.csw), csw_time(p.csw_time), anisotropy(p.anisotropy)};
}
inline Description description_of(const Clover& p) {
  return wilson_type({.kappa = p.kappa, .clover = clover_of(p)}, p.anisotropy, {}, 552, Spectrum::RightHalfPlane);
}

// With a twisted mass: one flavour, or a non-degenerate doublet.

inline Parameter mu(double& value) { return {"mu", value, "Twisted mass"}; }
inline Parameter epsilon(double& value) { return {"epsilon", value, "Mass splitting of a doublet"}; }
inline Slices doublet() { return {.kind = Slices::Kind::Flavours, .count = 2}; }

inline Parameters parameters_of(TwistedMass& p) { return {kappa(p.kappa), mu(p.mu), anisotropy(p.anisotropy)}; }
inline Description description_of(const TwistedMass& p) {
  return wilson_type({.kappa = p.kappa, .twist = 2 * p.kappa * p.mu}, p.anisotropy, {}, 48, Spectrum::Twisted);
}

inline Parameters parameters_of(NdegTwistedMass& p) {
  return {kappa(p.kappa), mu(p.mu), epsilon(p.epsilon), anisotropy(p.anisotropy)};
}
inline Description description_of(const NdegTwistedMass& p) {
  return wilson_type({.kappa = p.kappa, .twist = 2 * p.kappa * p.mu, .split = 2 * p.kappa * p.epsilon}, p.anisotropy,
                     doublet(), 96, Spectrum::Twisted);
}

// With both.

inline Parameters parameters_of(TwistedClover& p) {
  return {kappa(p.kappa), csw(p.csw), csw_time(p.csw_time), mu(p.mu), anisotropy(p.anisotropy)};
}
inline Description description_of(const TwistedClover& p) {
  return wilson_type({.kappa = p.kappa, .clover = clover_of(p), .twist = 2 * p.kappa * p.mu}, p.anisotropy, {}, 552,
                     Spectrum::Twisted);
}

inline Parameters parameters_of(NdegTwistedClover& p) {
  return {kappa(p.kappa), csw(p.csw), csw_time(p.csw_time), mu(p.mu), epsilon(p.epsilon), anisotropy(p.anisotropy)};
}
inline Description description_of(const NdegTwistedClover& p) {
  return wilson_type(
      {.kappa = p.kappa, .clover = clover_of(p), .twist = 2 * p.kappa * p.mu, .split = 2 * p.kappa * p.epsilon},
      p.anisotropy, doublet(), 600, Spectrum::Twisted);
}

}  // namespace kdslash
