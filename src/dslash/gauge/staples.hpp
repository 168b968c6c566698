#pragma once

#include "halo/link_halo.hpp"

namespace kdslash {

// The path from p to p + mu that steps aside along a leg, takes `middle` there, and steps back.
KOKKOS_INLINE_FUNCTION Link staple(const LinkHalo& links, const Point& p, int mu, int leg, const Link& middle) {
  return links.along(p, leg) * middle * adjoint(links.along(LinkHalo::moved(p, 2 * mu), leg));
}

// Adds `weight` times the two staples along an axis, whose middles are matrix `slot` of a site of `middles`.
KOKKOS_INLINE_FUNCTION void add_staples(Link& sum, double weight, const LinkHalo& links, const Point& p, int mu,
                                        int axis, const LinkHalo& middles, int slot) {
  KDSLASH_ROLLED
  for (int leg = 2 * axis; leg < 2 * axis + 2; ++leg)
    add(sum, weight, staple(links, p, mu, leg, middles(LinkHalo::moved(p, leg), slot)));
}

}  // namespace kdslash
