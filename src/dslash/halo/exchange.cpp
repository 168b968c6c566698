#include "halo/exchange.hpp"

#include <algorithm>
#include <numeric>

#include "halo/transport_choice.hpp"
#include "kdslash/operator.hpp"

namespace kdslash {

Exchange::Exchange(const Lattice& lattice, const std::array<std::int64_t, 4>& face_bytes,
                   std::optional<NarrowFaces> narrow)
    : carriers_(routes_of(lattice).sides), narrow_(std::move(narrow)) {
  const Lattice::Routes& routes = routes_of(lattice);
  const double bytes = 4 * std::accumulate(face_bytes.begin(), face_bytes.end(), 0.0);
  require_memory(lattice.comm(), bytes, "the halo", routes.anywhere.contains(Carrier::Host) ? bytes : 0);
  for (int side = 0; side < 8; ++side) packs_.at(side) = packs_for(face_bytes.at(side / 2));
  for (const Carrier carrier : routes.anywhere) {
    auto transport = make_transport(lattice, carrier, packs_);
    for (int side = 0; side < 8; ++side) {
      if (carriers_.at(side) == carrier && packs_.at(side) > 0) serving_.at(side) = transport.get();
    }
    if (transport) transports_.push_back(std::move(transport));
  }
}

std::string_view Exchange::transport_name(int axis) const {
  return name(packs_.at(2 * axis) == 0 ? Carrier::None : std::max(carriers_.at(2 * axis), carriers_.at(2 * axis + 1)));
}

FacePointers Exchange::pointers(Pack* SideBuffers::* buffer, bool wide) const {
  FacePointers all = {};
  for (int face = 0; face < 8; ++face) {
    const int side = buffer == &SideBuffers::ghost ? face : face ^ 1;
    if (packs_.at(side) > 0) all[face] = (wide ? narrow_->buffers(side) : buffers(side)).*buffer;
  }
  return all;
}

bool Exchange::replayable() const { return std::ranges::all_of(transports_, &FaceTransport::replayable); }

void Exchange::rewind() {
  for (const auto& transport : transports_) transport->rewind();
}

const Space& Exchange::start(bool beside) {
  beside_ = beside;
  packing_ = beside ? side_instance(0) : Space();
  if (beside) {
    // The field to pack must be complete, and the last exterior pass done with the ghosts.
    input_ready_.record(Space());
    input_ready_.hold(packing_);
  }
  for (const auto& transport : transports_) transport->start();
  return packing_;
}

void Exchange::send() {
  if (narrow_) narrow_->convert(packing_, pointers(&SideBuffers::outgoing, false), Conversion::Narrow);
  for (const auto& transport : transports_) transport->send(packing_);
  poller_ = std::this_thread::get_id();
}

void Exchange::poll() {
  // A poll costs several microseconds.
  constexpr std::chrono::microseconds interval(200);
  if (poller_ != std::this_thread::get_id() || std::chrono::steady_clock::now() < next_poll_) return;
  for (const auto& transport : transports_) transport->poll();
  next_poll_ = std::chrono::steady_clock::now() + interval;
}

// MPI goes first, because its messages move only while it is called.
void Exchange::finish() {
  poller_ = {};
  for (auto transport = transports_.rbegin(); transport != transports_.rend(); ++transport) (*transport)->finish();
  if (beside_) {
    packed_.record(packing_);
    packed_.hold(Space());
  }
  if (narrow_) narrow_->convert(Space(), pointers(&SideBuffers::ghost, false), Conversion::Widen);
}

void check_transport(const Lattice& lattice) {
  std::array<std::int64_t, 4> bytes = {};
  for (int axis = 0; axis < 4; ++axis) bytes.at(axis) = lattice.partitioned(axis) ? sizeof(Pack) : 0;
  if (std::ranges::max(bytes) > 0) const Exchange trial(lattice, bytes);
}

}  // namespace kdslash
