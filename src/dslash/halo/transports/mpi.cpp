// Faces as MPI messages. The host drives them, but waits only for the events that each one needs.
#include <vector>

#include "core/collective.hpp"
#include "core/peer_memory.hpp"
#include "core/streams.hpp"
#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

// Up to this size, kernels reach pinned memory themselves sooner than a copy can be started.
constexpr std::size_t max_mapped_packs = 16384;

class MpiTransport : public FaceTransport {
 public:
  MpiTransport(const Lattice& lattice, const SidePacks& packs, bool pinned) : comm_(lattice.comm()) {
    MPI_Type_contiguous(sizeof(Pack), MPI_BYTE, &pack_type_);
    MPI_Type_commit(&pack_type_);
    for (int side = 0; side < 8; ++side) {
      if (packs.at(side) > 0) connect(lattice, side, packs.at(side), pinned);
    }
  }

  ~MpiTransport() override {
    if (mpi_is(MPI_Finalized)) return;
    for (MPI_Request& request : receives_) MPI_Request_free(&request);
    for (MPI_Request& request : sends_) MPI_Request_free(&request);
    MPI_Type_free(&pack_type_);
  }

  SideBuffers buffers(int side) const override { return faces_.at(side).for_kernels; }

  void send(const Space& packing) override {
    for (const int side : sides_) {
      Face& face = faces_.at(side);
      if (face.copied()) Kokkos::deep_copy(packing, face.pinned_outgoing, face.outgoing);
      // Faces that are not copied are ready when the one before is.
      if (face.copied() || side == sides_.front()) face.packed.record(packing);
    }
    sent_ = 0;
    advance();
  }

  // Looking for a message that is not there makes MPI move all of its messages on. No face has this tag.
  void poll() override {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 9, comm_, &found, MPI_STATUS_IGNORE);
  }

  void finish() override {
    const Waiting waiting;
    const Space& uploads = side_instance(1);
    bool uploaded = false;
    for (int arrived = 0; arrived < count() || sent_ < count();) {
      advance();
      int index = MPI_UNDEFINED;
      int found = 0;
      if (sent_ > 0) MPI_Testany(count(), receives_.data(), &index, &found, MPI_STATUS_IGNORE);
      if (index == MPI_UNDEFINED) continue;
      ++arrived;
      const Face& face = faces_.at(sides_.at(index));
      if (face.copied()) Kokkos::deep_copy(uploads, face.ghost, face.pinned_ghost);
      uploaded = uploaded || face.copied();
    }
    watched(MPI_Waitall, count(), sends_.data(), MPI_STATUSES_IGNORE);
    if (!uploaded) return;
    uploaded_.record(uploads);
    uploaded_.hold(Space());
  }

 private:
  using Pinned = Kokkos::View<Pack*, Kokkos::LayoutLeft, DeviceTraits::PinnedMemory>;

  struct Face {
    std::shared_ptr<void> device_memory;  // of the next two
    Unmanaged<Pack*> outgoing;
    Unmanaged<Pack*> ghost;
    Pinned pinned_outgoing;
    Pinned pinned_ghost;
    SideBuffers for_kernels;
    Event packed;

    bool copied() const { return device_memory && pinned_ghost.is_allocated(); }
  };

  int count() const { return static_cast<int>(sides_.size()); }

  // Starts the requests whose buffers have become ready. Once a face is packed, the last hop has also read its ghosts.
  // Sends go first. A receive may answer the neighbour's offer of a large message at once, and over TCP the answer to
  // our own offer would then queue behind that whole message.
  void advance() {
    const bool receiving = sent_ > 0;
    while (sent_ < count() && faces_.at(sides_.at(sent_)).packed.passed()) MPI_Start(&sends_.at(sent_++));
    if (!receiving && sent_ > 0) MPI_Startall(count(), receives_.data());
  }

  // A message's tag names the side of the rank that receives it.
  void connect(const Lattice& lattice, int side, std::size_t packs, bool pinned) {
    Face& face = faces_.at(side);
    SideBuffers for_mpi;
    if (!pinned || packs > max_mapped_packs) {
      face.device_memory = memory_for_mpi(2 * padded_packs(packs) * sizeof(Pack));
      auto* const start = static_cast<Pack*>(face.device_memory.get());
      face.outgoing = Unmanaged<Pack*>(start, packs);
      face.ghost = Unmanaged<Pack*>(start + padded_packs(packs), packs);
      face.for_kernels = for_mpi = {face.outgoing.data(), face.ghost.data()};
    }
    if (pinned) {
      face.pinned_outgoing = Pinned("kdslash::halo::pinned_outgoing", packs);
      face.pinned_ghost = Pinned("kdslash::halo::pinned_ghost", packs);
      for_mpi = {face.pinned_outgoing.data(), face.pinned_ghost.data()};
      if (!face.copied()) face.for_kernels = for_mpi;
    }
    sides_.push_back(side);
    const int neighbour = neighbour_on(lattice, side);
    MPI_Recv_init(for_mpi.ghost, static_cast<int>(packs), pack_type_, neighbour, 1 + side, comm_,
                  &receives_.emplace_back());
    MPI_Send_init(for_mpi.outgoing, static_cast<int>(packs), pack_type_, neighbour, 1 + (side ^ 1), comm_,
                  &sends_.emplace_back());
  }

  MPI_Comm comm_;
  std::array<Face, 8> faces_;
  std::vector<int> sides_;  // in the order of the requests
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Request> sends_;
  MPI_Datatype pack_type_ = MPI_DATATYPE_NULL;
  Event uploaded_;
  int sent_ = 0;
};

}  // namespace

std::unique_ptr<FaceTransport> make_mpi_transport(const Lattice& lattice, const SidePacks& packs, Transport kind) {
  return std::make_unique<MpiTransport>(lattice, packs, kind == Transport::Host);
}

}  // namespace kdslash
