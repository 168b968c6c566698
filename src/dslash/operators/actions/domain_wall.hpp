// Shamir's domain-wall fermions: Möbius with B = 1.
#pragma once

#include "operators/actions/mobius.hpp"

namespace kdslash {

inline Parameters parameters_of(DomainWall& p) { return {mass(p.mass), m5(p.m5), ls(p.ls), anisotropy(p.anisotropy)}; }
inline Description description_of(const DomainWall& p) {
  Description description =
      description_of(Mobius{.mass = p.mass, .m5 = p.m5, .ls = p.ls, .b5 = {1}, .c5 = {0}, .anisotropy = p.anisotropy});
  description.flops = Flops{.hop = 1320, .site_term = 144 + 48.0 / p.ls, .inverse = 96};
  return description;
}

}  // namespace kdslash
