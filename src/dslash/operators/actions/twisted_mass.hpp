// Twisted-mass fermions: one flavour, or a non-degenerate doublet.
#pragma once

#include "operators/actions/wilson.hpp"

namespace kdslash {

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

}  // namespace kdslash
