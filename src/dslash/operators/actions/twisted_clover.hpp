// Twisted-mass fermions with the clover term: one flavour, or a non-degenerate doublet.
#pragma once

#include "operators/actions/clover.hpp"
#include "operators/actions/twisted_mass.hpp"

namespace kdslash {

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
