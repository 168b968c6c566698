// Exchanges a rank's faces, each over the best transport that reaches its neighbour.
#pragma once

#include <chrono>
#include <thread>
#include <vector>

#include "core/streams.hpp"
#include "halo/transports/transport.hpp"
#include "lattice/routes.hpp"

namespace kdslash {

// One exchange is start, a kernel that packs on the instance that start returns, send, and finish. Work queued on the
// default instance after finish may read the ghosts. The steady state allocates nothing.
class Exchange {
 public:
  // `face_bytes` is the size of one face along each axis, 0 where nothing travels. The lattice, or a copy of it,
  // must outlive this. Collective.
  Exchange(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes);

  // Where to pack what becomes ghost face `face` of the neighbour on the opposite side. Both change at each start.
  Pack* outgoing(int face) const { return buffers(face ^ 1).outgoing; }
  Pack* ghost(int face) const { return buffers(face).ghost; }
  // As in Operator::transports.
  std::string_view transport_name(int axis) const;
  // Whether every transport is.
  bool direct() const;
  bool replayable() const;
  // Comes before a pair of exchanges that a graph may record.
  void rewind();

  // With `beside`, what is queued on the default instance before finish overlaps the packing and the transfer.
  const Space& start(bool beside);
  void send();
  // Between send and finish, moves the faces on. MPI does that only while it is called, and a host that runs the
  // interior pass itself would else not call it. Any thread may call this at any time, and as often as it likes.
  void poll();
  void finish();
  // In place of that, on a GPU, for a direct exchange that did not start beside. The next kernel must begin with the
  // handshake.
  void finish_in_next_kernel();
  const Handshake& handshake() const { return handshake_; }

 private:
  SideBuffers buffers(int side) const {
    return serving_.at(side) != nullptr ? serving_.at(side)->buffers(side) : SideBuffers{};
  }

  std::vector<std::unique_ptr<FaceTransport>> transports_;
  std::array<const FaceTransport*, 8> serving_ = {};
  std::array<Carrier, 8> carriers_ = {};
  Packing packing_;
  Handshake handshake_;     // empty unless the next kernel has it to do
  std::thread::id poller_;  // the thread that sent, while a face that needs polling is on its way
  std::chrono::steady_clock::time_point next_poll_;
  Event input_ready_;
  Event packed_;
};

}  // namespace kdslash
