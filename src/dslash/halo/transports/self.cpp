#include "halo/transports/transport.hpp"

namespace kdslash {
namespace {

class SelfTransport : public FaceTransport {
 public:
  explicit SelfTransport(const SidePacks& packs) {
    for (int side = 0; side < 8; ++side) ghosts_.at(side) = View<Pack*>("kdslash::halo::ghost", packs.at(side));
  }

  SideBuffers buffers(int side) const override { return {ghosts_.at(side ^ 1).data(), ghosts_.at(side).data()}; }
  bool direct() const override { return true; }
  bool replayable() const override { return true; }

 private:
  std::array<View<Pack*>, 8> ghosts_;
};

}  // namespace

std::unique_ptr<FaceTransport> make_self_transport(const SidePacks& packs) {
  return std::make_unique<SelfTransport>(packs);
}

}  // namespace kdslash
