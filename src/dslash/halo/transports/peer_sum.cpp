// Sets up the memory of a PeerSum.
#include <map>

#include "core/message.hpp"
#include "core/peer_memory.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

// The memory has a line from each rank, and then the counts. It is kept for as long as the process runs.
PeerSum connect(MPI_Comm comm) {
  const auto node = node_of(comm);
  const int ranks = ranks_in(*node);
  if (ranks < ranks_in(comm)) throw NotOffered("the ranks are on several nodes");
  static std::vector<std::shared_ptr<PeerMemory>> kept;
  PeerMemory& memory =
      *kept.emplace_back(PeerMemory::share(*node, ranks * sizeof(PeerSum::Line) + max_sum_entries * sizeof(Flag)));
  auto* const lines = reinterpret_cast<PeerSum::Line*>(memory.own());
  agree(comm, "", [&] {
    for (int rank = 0; rank < ranks; ++rank) {
      const auto other_end = reinterpret_cast<std::uintptr_t>(memory.open(rank)) + rank_in(*node) * sizeof *lines;
      copy_to_device(reinterpret_cast<std::uintptr_t*>(&lines[rank].other_end), &other_end, 1);
    }
  });
  const PeerSum sum = {lines, reinterpret_cast<Flag*>(lines + ranks), ranks};
  try_peer_sum(comm, sum);
  return sum;
}

}  // namespace

// Behind an IOMMU, memory may open although writes to it never arrive. A word with a count of zero is no part of a sum.
void try_peer_sum(MPI_Comm comm, const PeerSum& sum) {
  Kokkos::parallel_for(
      "kdslash::peer::greet", Range(0, sum.ranks),
      KOKKOS_LAMBDA(std::int64_t rank) { sum.lines[rank].other_end->words[0][0] = 1; });
  wait_for(Space(), "kdslash::peer::greet");
  watched(MPI_Barrier, comm);
  const auto silent = KOKKOS_LAMBDA(std::int64_t rank) { return sum.lines[rank].words[0][0] == 1 ? 0.0 : rank + 1.0; };
  const double last = max_over("kdslash::peer::heard", sum.ranks, silent);
  agree(comm, "", [&] {
    if (last > 0) throw Error(concat("what rank ", last - 1, " wrote did not arrive at rank ", rank_in(comm)));
  });
}

// Sums are queued in order, so one serves all lattices on the same ranks. A failure is reported once.
PeerSum make_peer_sum(MPI_Comm comm) {
  static std::map<std::vector<int>, PeerSum> known;
  const auto [place, first] = known.try_emplace(world_ranks_of(comm));
  if (first) place->second = connect(comm);
  return place->second;
}

}  // namespace kdslash
