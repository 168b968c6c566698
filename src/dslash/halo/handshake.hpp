// The flags by which ranks on one node tell each other that their faces are packed.
#pragma once

#include "core/flags.hpp"
#include "core/intrinsics.hpp"
#include "core/system.hpp"

namespace kdslash {

// A rank's own, in memory that its neighbours can write.
struct HaloFlags {
  struct Counts {
    Flag before;   // the exchanges before this one
    Flag teams;    // that have packed their share
    Flag taken;    // items that rescuers have begun
    Flag rescued;  // and finished
  };

  alignas(64) Array<Flag, 8> arrived;  // raised from each side, to the number of the exchange
  // For each set of ghosts. An exchange uses one and resets the other, so no thread waits for that. And as the device
  // counts, a graph can replay it.
  alignas(64) Array<Counts, 2> counts;
};

// Those of one exchange. A GPU's kernel can do all of it: its first teams pack, and the last of them to finish raises
// the flags. Any other team waits only if it needs a ghost.
struct Handshake {
  HaloFlags* flags = nullptr;
  unsigned sides = 0;  // a bit for each
  int set = 0;
  Array<Flag*, 8> theirs = {};  // to raise on each side
  int items = 0;                // that the kernel packs
  int teams = 0;                // that do so

  // No more teams pack than run at once, since each ends with a fence that takes longer than an item.
  void share_among_teams_of(int size) {
    teams = sides == 0 ? 0 : std::max((std::min(items, concurrency() / 4) + size - 1) / size, 1);
  }

  KDSLASH_INLINE Flag number() const { return read_flag(&flags->counts[set].before) + 1; }

  KDSLASH_INLINE void signal(Flag own) const {
    release_writes();
    KDSLASH_UNROLL
    for (int side = 0; side < 8; ++side) {
      if ((sides >> side & 1U) != 0) set_flag(theirs[side], own);
    }
  }

  KDSLASH_INLINE void prepare_next() const { flags->counts[set ^ 1] = {number(), 0, 0, 0}; }

  // Says whether this is one of the first teams, which call pack(item) and have then done their work.
  KDSLASH_INLINE bool packs(const Team& team, const auto& pack) const {
    if (team.league_rank() >= teams) return false;
    const int first = team.league_rank() * team.team_size() + team.team_rank();
    const Flag own = number();
    KDSLASH_ROLLED
    for (int item = first; item < items; item += teams * team.team_size()) pack(item);
    team.team_barrier();
    if (team.team_rank() == 0 && (teams == 1 || count_up(&flags->counts[set].teams) + 1 == teams)) signal(own);
    if (first == 0) prepare_next();
    return true;
  }

  // Every thread of a later team calls this. All wait for the ghosts if any `needs` them.
  KDSLASH_INLINE void await_ghosts(const Team& team, bool needs, const auto& pack) const {
    if (sides == 0 || !any_of_team(needs)) return;
    share_out(team, 8, [&](int side) { await(side, pack); });
    team.team_barrier();
  }

  // No GPU promises to start the first teams first, and those that wait could keep them from ever starting. So a thread
  // that has waited long *rescues* the exchange: it packs items itself. Packing one twice does no harm.
  KDSLASH_INLINE void await(int side, const auto& pack) const {
    constexpr unsigned patience = 1U << 12U;
    if ((sides >> side & 1U) == 0) return;
    const Flag own = number();
    for (unsigned tries = 1; !has_reached(&flags->arrived[side], own); ++tries) {
      give_way(tries);
      if (teams > 0 && tries > patience) rescue(pack);
    }
  }

 private:
  KDSLASH_INLINE void rescue(const auto& pack) const {
    HaloFlags::Counts& own = flags->counts[set];
    const int all = items > 0 ? items : 1;  // one that packs nothing still raises the flags
    if (has_reached(&own.teams, teams) || has_reached(&own.taken, all)) return;
    const int item = count_up(&own.taken);
    if (item < items) pack(item);
    if (item < all && count_up(&own.rescued) + 1 == all) signal(number());
  }
};

}  // namespace kdslash
