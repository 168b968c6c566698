// The flags by which ranks on one node tell each other that their faces are packed.
#pragma once

#include "core/flags.hpp"

namespace kdslash {

// A rank's own, in memory that its neighbours can write.
struct HaloFlags {
  alignas(128) Array<Flag, 8> arrived;  // raised from each side, to the number of the exchange
  // The exchanges before one that uses each set of ghosts. An exchange reads one and writes the other, so any number of
  // threads may do so at once. And as the device counts, a graph can replay it.
  alignas(128) Array<Flag, 2> before;
  Array<Flag*, 8> theirs;  // to raise on each side
};

// Those of one exchange.
struct Handshake {
  HaloFlags* flags = nullptr;
  unsigned sides = 0;  // a bit for each
  int set = 0;

  KDSLASH_INLINE bool has(int side) const { return side < 8 && (sides >> side & 1U) != 0; }

  KDSLASH_INLINE void signal(int side) const {
    if (has(side)) raise_flag(flags->theirs[side], flags->before[set] + 1);
  }

  KDSLASH_INLINE void await(int side, bool counts = true) const {
    if (!has(side)) return;
    const Flag number = flags->before[set] + 1;
    await_flag(&flags->arrived[side], number);
    if (counts) flags->before[set ^ 1] = number;
  }

  // Both, at the start of a GPU's kernel. The first team signals, and a GPU starts that one first.
  KDSLASH_INLINE void by_all_teams(const Team& team) const {
    if (sides == 0) return;
    for (int side = team.team_rank(); side < 8 && team.league_rank() == 0; side += team.team_size()) signal(side);
    for (int side = team.team_rank(); side < 8; side += team.team_size()) await(side, team.league_rank() == 0);
    team.team_barrier();
  }
};

}  // namespace kdslash
