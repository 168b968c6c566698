// The host's copy of the links that the reference reads on one rank.
#pragma once

#include <map>
#include <set>

#include "kdslash/gauge_field.hpp"
#include "reference/site.hpp"

namespace kdslash {

// Every rank must want the same sites, counted from its own origin. Then what a rank needs from the one a certain
// number of places further is just what it owes the one as many places back, and no message grows with the machine.
class LinkCopy {
 public:
  explicit LinkCopy(GaugeField gauge) : gauge_(std::move(gauge)) {}

  // Until the fetch it gives unit links, and notes the sites asked for as wanted. Then it gives the links themselves.
  reference::LinkField field();
  // Wants every site within `reach` of the rank's own.
  void want_surroundings(int reach);
  // Collective.
  void fetch();

 private:
  void want(const Coordinates& x);

  GaugeField gauge_;
  bool fetched_ = false;
  std::map<Coordinates, std::set<std::int64_t>> wanted_;  // local sites, by how many places further their rank lies
  std::unordered_map<std::int64_t, std::array<reference::ColourMatrix, 4>> links_;  // by global site
};

}  // namespace kdslash
