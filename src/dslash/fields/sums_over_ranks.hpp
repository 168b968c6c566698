// Sums over ranks in the order of the default instance's work, for which no host waits.
#pragma once

#include <functional>

#include "core/flags.hpp"
#include "core/intrinsics.hpp"
#include "kdslash/fermion_field.hpp"

namespace kdslash {

inline constexpr int max_sum_entries = 8 * max_slices;

// Over the ranks of one node, within a kernel. Each rank writes an entry into the memory of all, and adds up what it
// gets in the order of the ranks, so that all find the same bits.
//
// A number travels as two words, each with half of its bits and the count of the sums so far. So a word is its own
// flag, and needs no fence. Two places take turns, for the reason that the peer transport has two sets of ghosts.
struct PeerSum {
  // What one rank keeps for one sender.
  struct Line {
    Array<Array<std::uint64_t, 4>, max_sum_entries> words;
    Line* other_end;
  };

  Line* lines = nullptr;   // from each rank
  Flag* counts = nullptr;  // for each entry
  int ranks = 0;

  KDSLASH_INLINE double total(int entry, double own) const {
    const std::uint64_t count = ++counts[entry];
    const auto bits = bit_cast<std::uint64_t>(own);
    const auto place = [&](Line & line) -> volatile std::uint64_t* {
      return &line.words[entry][count % 2 == 0 ? 0 : 2];
    };
    for (int rank = 0; rank < ranks; ++rank) {
      volatile std::uint64_t* const there = place(*lines[rank].other_end);
      there[0] = count << 32U | (bits & 0xffffffffU);
      there[1] = count << 32U | bits >> 32U;
    }
    double sum = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const volatile std::uint64_t* const here = place(lines[rank]);
      std::uint64_t low = here[0], high = here[1];
      for (unsigned tries = 1; low >> 32U != count || high >> 32U != count; low = here[0], high = here[1])
        give_way(tries++);
      sum += bit_cast<double>(high << 32U | (low & 0xffffffffU));
    }
    return sum;
  }
};

// Queues the sum of so many numbers on the device, in their place.
using QueuedAllReduce = std::function<void(double* numbers, int count)>;

// With neither, the hosts add the sums through MPI.
struct SumsOverRanks {
  PeerSum peers = {};
  QueuedAllReduce all_reduce = nullptr;

  bool queued() const { return peers.ranks > 0 || all_reduce; }
};

}  // namespace kdslash
