// How a pass is shared out. Its work is numbered as items: one slice of one site each, or a batch of them, or on a host
// of one SIMD group of sites. A team takes consecutive items that make up whole sites. A GPU team has a thread for each
// of them, and a host's team is one thread that takes them in turn.
#pragma once

#include "operators/kernels/pass.hpp"

namespace kdslash {

// One team's part of a pass.
struct TeamWork {
  int first;  // item
  int items;
  char* stage;  // team scratch, for a staged site term
  char* legs;   // and for the legs that a site's slices share
};

struct Sharing {
  int all_items;
  int items_per_team;
  bool descending;  // whether the first team takes the last items
  int stage_bytes;
  int scratch_bytes;   // the stage, and then the legs
  int first_team = 0;  // those before it pack faces

  int teams() const { return first_team + (all_items + items_per_team - 1) / items_per_team; }

  // `alignment` is that of the scratch, or 0 if the kernel has none.
  template <int alignment>
  KDSLASH_INLINE TeamWork work_of(const Team& team) const {
    const int share = team.league_rank();
    const int first = (descending ? team.league_size() - 1 - share : share - first_team) * items_per_team;
    const int left = all_items - first;
    char* scratch = nullptr;
    if constexpr (alignment > 0) scratch = static_cast<char*>(team_scratch<alignment>(team, scratch_bytes));
    return {first, left < items_per_team ? left : items_per_team, scratch, scratch + stage_bytes};
  }
};

// Calls body(item) for the team's items, counted from 0. On a GPU this is no loop, so that the compiler does not hold
// loop invariants in registers.
template <class Body>
KDSLASH_INLINE void for_each_item(const Team& team, const TeamWork& work, const Body& body) {
  if constexpr (DeviceTraits::gpu) {
    if (team.team_rank() < work.items) body(team.team_rank());
  } else {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, work.items), body);
  }
}

// Calls body(item, its site) likewise, once any ghosts that the hop needs have come.
template <class Hop, class Body>
KDSLASH_INLINE void for_each_site(const Hop& hop, const Team& team, const TeamWork& work, const Body& body) {
  typename Hop::Site site = {};
  if constexpr (DeviceTraits::gpu && Hop::split) {
    if (team.team_rank() < work.items) site = hop.site(work, team.team_rank());
    hop.boundary.await_ghosts(team, site.faces != 0);
  }
  for_each_item(team, work, [&](int item) {
    if (DeviceTraits::gpu ? !Hop::split : item == 0 || !hop.advance(site)) site = hop.site(work, item);
    body(item, site);
  });
}

// Of what a team keeps in scratch, so that a GPU moves it in whole packs.
template <class Real>
inline constexpr int scratch_alignment = std::max(alignof(Pack), alignof(Complex<Real>));

// What every hop says of itself, unless it says otherwise.
struct HopDefaults {
  using Site = kdslash::Site;
  static constexpr int shared_bytes = 0;       // of team scratch, for each site
  static constexpr int packing = any_packing;  // of its short links
  static constexpr int batch = 1;              // of sources in an item
  static constexpr bool split = false;         // whether it may meet ghosts
  // Before any site is asked for.
  KDSLASH_INLINE static void prepare(const Team& /*team*/, const TeamWork& /*work*/) {}
  // Moves a site to the next item, if that is cheaper than working it out anew.
  KDSLASH_INLINE static bool advance(const auto& /*site*/) { return false; }
};

}  // namespace kdslash
