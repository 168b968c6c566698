// Signs that other codes keep in their links: the staggered phases, and the antiperiodic sign of the fermions.
//
// The operators supply both themselves, so they need *bare* links, which hold neither. What a field holds is as it was
// declared, or else as sign_evidence.hpp proves. What is neither declared nor proven is refused. Every call is
// collective, and `what` is the subject of a refusal.
#pragma once

#include <string>

#include "kdslash/io.hpp"
#include "kdslash/operator.hpp"

namespace kdslash {

// None, Antiperiodic or Milc: what must be taken out of links of this length, 1 or 3, to make them bare.
StoredPhases signs_to_take_out(const GaugeField& gauge, int length, const std::string& what);

// The operator that links are for.
struct LinkUse {
  bool staggered = false;
  TimeBoundary time_boundary = TimeBoundary::Antiperiodic;
};

// The links on which that operator gives what these mean: a copy, or the field itself if they are bare.
GaugeField bare_links(const GaugeField& gauge, int length, const LinkUse& use, const std::string& what);
// Refuses fat links that may or may not hold the sign which their long links hold, and the reverse.
void require_like_signs(const GaugeField& fat, const GaugeField& lengthy);
// Makes thin links bare, in place.
void take_signs_out(GaugeField& gauge, const std::string& what);

// For smearing, which carries a boundary sign along but would get staples wrong: the links without staggered phases.
GaugeField without_staggered_phases(const GaugeField& gauge, const std::string& what);

struct Settled {
  StoredPhases taken_out = StoredPhases::None;
  bool changed = false;  // whether any link did
};

// For links that were just read, and that `options` describe. It takes out what they declare, and refuses phases that
// they do not. An antiperiodic sign that is not declared stays, on the last tile alone.
Settled settle_signs(GaugeField& gauge, const ReadOptions& options, const std::string& what);

}  // namespace kdslash
