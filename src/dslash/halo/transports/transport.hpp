// How faces get from one rank to another. A transport sees only bytes, and knows no operator.
#pragma once

#include "core/waiting.hpp"
#include "fields/records.hpp"
#include "fields/sums_over_ranks.hpp"
#include "halo/handshake.hpp"
#include "kdslash/error.hpp"

namespace kdslash {

// Side 2 mu is the neighbour forward along axis mu, and 2 mu + 1 the one backward. A transport sends a face of this
// many packs to each side that it serves, and receives one from there; other sides have 0.
using SidePacks = std::array<std::size_t, 8>;

struct SideBuffers {
  Pack* outgoing = nullptr;
  Pack* ghost = nullptr;
  Pack* next_outgoing = outgoing;  // of the next exchange, which may be packed once this one has finished
};

// Where a kernel finds each face.
using FacePointers = Array<Pack*, 8>;

// One exchange is start, a packing kernel, send, and finish. Buffers hold from start to the next start.
class FaceTransport {
 public:
  virtual ~FaceTransport() = default;

  virtual SideBuffers buffers(int side) const = 0;
  // Whether exchanges from now on only launch kernels, and any even number of them can be replayed as a graph.
  virtual bool replayable() const { return false; }
  // Makes it replayable if it ever is. Every rank calls this at the same point.
  virtual void rewind() {}
  virtual void start() {}
  // For faces that are packed on this instance. It does not wait for the device.
  virtual void send(const Space& packing) = 0;
  // For faces that move only while the host calls this or finish. It does not wait.
  virtual void poll() {}
  // Work queued on the default instance after this may read the ghosts.
  virtual void finish() {}
  // It has sides if the transport is *direct*: a face is packed straight into its ghosts. A GPU's kernel can then do
  // this in place of send and finish.
  virtual Handshake handshake() const { return {}; }

  // For a trial: waits after finish until the faces have arrived. It throws if the transport can tell that they won't.
  virtual void await() {
    const Waiting waiting;
    wait_for(Space(), "kdslash::trial::await");
  }
  // It has lost the trial, and gives up what it shares with no other transport. Collective.
  virtual void decline() {}
  // Stops what is on its way, after a failure on any rank.
  virtual void abandon(const std::string& /*cause*/) {}
};

// A few exchanges, which show whether a transport delivers and how fast.
// The seconds of one exchange on the slowest rank. If the transport fails or spoils a face on any rank, it is
// abandoned and every rank throws. Collective, also on a rank without sides.
double try_transport(const Lattice& lattice, FaceTransport& transport, const SidePacks& sides);

// For a rank that is its own neighbour: it packs straight into its ghosts.
std::unique_ptr<FaceTransport> make_self_transport(const SidePacks& packs);

// Persistent MPI requests on device buffers, or with Transport::Host on pinned memory.
std::unique_ptr<FaceTransport> make_mpi_transport(const Lattice& lattice, const SidePacks& packs, Transport kind);

struct PeerOffer {
  std::unique_ptr<FaceTransport> transport;
  SidePacks served = {};
  SidePacks missed = {};      // the sides that lead to a neighbour on the node, but are not served
  std::string obstacle = {};  // why some rank cannot reach a neighbour on its node; the same on every rank
};

// Tries the neighbours on this node. `packs` is the same on every rank. Collective.
PeerOffer offer_peer_transport(const Lattice& lattice, const SidePacks& packs, bool across_one_gpu);

// The build or the job lacks what a transport needs. That is no failure, so `auto` passes it over without a word.
struct NotOffered : Error {
  using Error::Error;
};

// Collective, also on a rank without sides to serve. If NCCL cannot work, every rank throws.
std::unique_ptr<FaceTransport> make_nccl_transport(const Lattice& lattice, const SidePacks& packs);

// Collective, and each throws on every rank if it cannot work. That of peers needs all ranks on one node.
PeerSum make_peer_sum(MPI_Comm comm);
QueuedAllReduce make_nccl_sum(MPI_Comm comm);
// Throws on every rank unless what each writes arrives at every other.
void try_peer_sum(MPI_Comm comm, const PeerSum& sum);

inline int neighbour_on(const Lattice& lattice, int side) {
  return lattice.neighbour(side / 2, side % 2 == 0 ? 1 : -1);
}

constexpr std::size_t packs_for(std::int64_t bytes) { return (bytes + sizeof(Pack) - 1) / sizeof(Pack); }

// Faces that share an allocation start on a line of cache.
constexpr std::size_t padded_packs(std::size_t packs) { return (packs + 15) / 16 * 16; }

}  // namespace kdslash
