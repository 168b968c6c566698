// Signs that other codes keep in their links: the staggered phases, and the antiperiodic sign of the fermions.
//
// The operators supply both themselves, so neither may stay in the links. Negating a 3x3 matrix negates its
// determinant, and that is how they are found. Fat and long links are not in SU(3), but their determinants still point
// one way on average. Every call is collective.
#pragma once

#include <string>

#include "kdslash/io.hpp"

namespace kdslash {

// Throws if the links hold staggered phases, in any convention. `what` is the subject of the message.
void refuse_staggered_phases(const GaugeField& gauge, const std::string& what);

struct BareLinks {
  GaugeField links;  // a copy without the antiperiodic sign, or if there was none, the field itself
  bool held_sign;
};

// Refuses staggered phases.
BareLinks bare_links(const GaugeField& gauge, const std::string& what);

// For links that were just read, and that `options` describe. It takes out what they declare, and refuses phases that
// they do not. An antiperiodic sign that is not declared stays, on the last tile alone. Returns whether a link changed.
bool settle_signs(GaugeField& gauge, const ReadOptions& options, const std::string& what);

}  // namespace kdslash
