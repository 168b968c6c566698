#pragma once

#include "halo/link_halo.hpp"

namespace kdslash {

// F = (Q - Q†) / 8, where Q sums the four plaquettes around p in the plane (mu, nu).
KOKKOS_INLINE_FUNCTION Link field_strength(const LinkHalo& links, const Point& p, int mu, int nu) {
  Link q = {};
  int leg = 2 * mu;
  int next = 2 * nu;
  KDSLASH_ROLLED
  for (int leaf = 0; leaf < 4; ++leaf) {
    const Link out = links.along(p, leg) * links.along(LinkHalo::moved(p, leg), next);
    const Link back = links.along(p, next) * links.along(LinkHalo::moved(p, next), leg);
    add(q, 0.125, out * adjoint(back));
    const int after = leg ^ 1;
    leg = next;
    next = after;
  }
  add(q, -1.0, adjoint(q));
  return q;
}

}  // namespace kdslash
