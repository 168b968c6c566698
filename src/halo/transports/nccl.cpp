// Faces as NCCL's or RCCL's sends and receives, which run in the order of a stream.
#include "core/message.hpp"
#include "halo/transports/transport.hpp"

#ifdef KDSLASH_NCCL

#include KDSLASH_NCCL

#include <map>

#include "core/vendor.hpp"

namespace kdslash {
namespace {

void check(ncclResult_t status) {
  if (status != ncclSuccess) throw Error(concat("NCCL: ", ncclGetErrorString(status), ". ", ncclGetLastError(nullptr)));
}

// Starting NCCL takes seconds, so all lattices on the same ranks share one attempt.
ncclComm_t communicator(MPI_Comm comm) {
  struct Attempt {
    ncclComm_t nccl = nullptr;
    std::string failure;
  };
  static std::map<std::vector<int>, Attempt> attempts;
  const auto [place, first] = attempts.try_emplace(world_ranks_of(comm));
  Attempt& attempt = place->second;
  if (first) {
    try {
      if (ranks_share_a_gpu(rank_infos(comm))) throw Error("NCCL needs a GPU for each rank, and some ranks share one");
      ncclUniqueId id = {};
      agree(comm, "", [&] { check(rank_in(comm) == 0 ? ncclGetUniqueId(&id) : ncclSuccess); });
      watched(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, comm);
      agree(comm, "", [&] { check(ncclCommInitRank(&attempt.nccl, ranks_in(comm), id, rank_in(comm))); });
      // Unlike ncclCommDestroy, this waits for no other rank.
      Kokkos::push_finalize_hook([nccl = attempt.nccl] { ncclCommAbort(nccl); });
    } catch (const Error& error) {
      attempt.failure = error.what();
    }
  }
  if (!attempt.failure.empty()) throw Error(attempt.failure);
  return attempt.nccl;
}

class NcclTransport : public FaceTransport {
 public:
  // The faces for one neighbour make one message, in the order of the sides on which it receives them.
  NcclTransport(const Lattice& lattice, const SidePacks& packs) : nccl_(communicator(lattice.comm())) {
    std::map<int, std::size_t> received;
    std::map<int, std::size_t> sent;
    std::array<std::size_t, 8> ghost_starts = {};
    std::array<std::size_t, 8> outgoing_starts = {};
    const auto place = [&](std::map<int, std::size_t>& sizes, int side) {
      std::size_t& size = sizes[neighbour_on(lattice, side)];
      return std::exchange(size, size + padded_packs(packs.at(side)));
    };
    for (int side = 0; side < 8; ++side) {
      if (packs.at(side) > 0) ghost_starts.at(side) = place(received, side);
      if (packs.at(side ^ 1) > 0) outgoing_starts.at(side ^ 1) = place(sent, side ^ 1);
    }
    for (const auto& [rank, size] : sent)
      messages_[rank] = {View<Pack*>("kdslash::halo::outgoing", size), View<Pack*>("kdslash::halo::ghost", size)};
    for (int side = 0; side < 8; ++side) {
      if (packs.at(side) == 0) continue;
      const Message& message = messages_.at(neighbour_on(lattice, side));
      buffers_.at(side) = {message.outgoing.data() + outgoing_starts.at(side),
                           message.ghost.data() + ghost_starts.at(side)};
    }
    // NCCL connects two ranks at their first message, which is where it fails if it does.
    agree(lattice.comm(), "", [&] { queue(Space()); });
  }

  SideBuffers buffers(int side) const override { return buffers_.at(side); }
  void send(const Packing& packing) override { queue(packing.space); }

 private:
  struct Message {
    View<Pack*> outgoing;
    View<Pack*> ghost;
  };

  void queue(const Space& space) const {
    const Stream stream = stream_of(space);
    check(ncclGroupStart());
    for (const auto& [rank, message] : messages_) {
      const std::size_t bytes = message.ghost.size() * sizeof(Pack);
      check(ncclSend(message.outgoing.data(), bytes, ncclChar, rank, nccl_, stream));
      check(ncclRecv(message.ghost.data(), bytes, ncclChar, rank, nccl_, stream));
    }
    check(ncclGroupEnd());
  }

  ncclComm_t nccl_;
  std::map<int, Message> messages_;  // by rank
  std::array<SideBuffers, 8> buffers_ = {};
};

}  // namespace

std::unique_ptr<FaceTransport> make_nccl_transport(const Lattice& lattice, const SidePacks& packs) {
  return std::make_unique<NcclTransport>(lattice, packs);
}

}  // namespace kdslash

#else

std::unique_ptr<kdslash::FaceTransport> kdslash::make_nccl_transport(const Lattice& /*lattice*/,
                                                                     const SidePacks& /*packs*/) {
  throw Error("this build has no NCCL or RCCL");
}

#endif
