// Sets up the memory of a PeerSum.
#include <map>

#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

struct SumAttempt {
  std::unique_ptr<PeerMemory> memory;  // a line from each rank, and then the counts
  PeerSum sum;
  std::string failure;

  explicit SumAttempt(MPI_Comm comm) {
    const auto node = node_of(comm);
    const int ranks = ranks_in(*node);
    try {
      if (ranks < ranks_in(comm)) throw Error("the ranks are on several nodes");
      memory = std::make_unique<PeerMemory>(*node, ranks * sizeof(PeerSum::Line) + max_sum_entries * sizeof(Flag));
      auto* const lines = reinterpret_cast<PeerSum::Line*>(memory->own());
      sum = {lines, reinterpret_cast<Flag*>(lines + ranks), ranks};
      agree(comm, "", [&] {
        for (int rank = 0; rank < ranks; ++rank) {
          const auto other_end = reinterpret_cast<std::uintptr_t>(memory->open(rank)) + rank_in(*node) * sizeof *lines;
          copy_to_device(reinterpret_cast<std::uintptr_t*>(&lines[rank].other_end), &other_end, 1);
        }
      });
    } catch (const Error& error) {
      failure = error.what();
    }
  }
};

}  // namespace

// Freeing its memory would be collective. Sums are queued in order, so one serves all lattices on the same ranks, and
// goes with the process.
PeerSum make_peer_sum(MPI_Comm comm) {
  static auto* const attempts = new std::map<std::vector<int>, SumAttempt>;
  const SumAttempt& attempt = attempts->try_emplace(world_ranks_of(comm), comm).first->second;
  if (!attempt.failure.empty()) throw NotOffered(attempt.failure);
  return attempt.sum;
}

}  // namespace kdslash
