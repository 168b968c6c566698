// Exchanges a rank's faces, each over the best transport that reaches its neighbour.
#pragma once

#include <chrono>
#include <thread>
#include <vector>

#include "core/streams.hpp"
#include "halo/narrow_faces.hpp"
#include "lattice/routes.hpp"

namespace kdslash {

// One exchange is start, a kernel that packs on the instance that start returns, send, and finish. Work queued on the
// default instance after finish may read the ghosts. The steady state allocates nothing.
class Exchange {
 public:
  // `face_bytes` is the size of one face along each axis, 0 where nothing travels. The lattice, or a copy of it,
  // must outlive this. Collective.
  Exchange(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes,
           std::optional<NarrowFaces> narrow = {});

  // Entry f of the outgoing faces becomes ghost face f of the neighbour on the opposite side. All change at each start.
  FacePointers outgoing() const { return pointers(&SideBuffers::outgoing, narrow_.has_value()); }
  FacePointers next_outgoing() const { return pointers(&SideBuffers::next_outgoing, narrow_.has_value()); }
  FacePointers ghosts() const { return pointers(&SideBuffers::ghost, narrow_.has_value()); }
  // What travels on a side that has any packs.
  SideBuffers buffers(int side) const { return serving_.at(side)->buffers(side); }
  const SidePacks& packs() const { return packs_; }
  // As in Operator::transports.
  std::string_view transport_name(int axis) const;
  // Whether one direct transport serves all faces. A GPU's kernel that has its handshake then needs only start.
  bool direct() const { return transports_.size() == 1 && !narrow_ && handshake().sides != 0; }
  Handshake handshake() const { return transports_.front()->handshake(); }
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

 private:
  // Those of the transports, or their `wide` copies.
  FacePointers pointers(Pack* SideBuffers::* buffer, bool wide) const;

  std::vector<std::unique_ptr<FaceTransport>> transports_;
  std::array<const FaceTransport*, 8> serving_ = {};
  SidePacks packs_ = {};
  std::array<Carrier, 8> carriers_;
  Space packing_;
  bool beside_ = false;  // whether that is not the default instance
  std::optional<NarrowFaces> narrow_;
  std::thread::id poller_;  // the thread that sent, while the faces are on their way
  std::chrono::steady_clock::time_point next_poll_;
  Event input_ready_;
  Event packed_;
};

}  // namespace kdslash
