// Exchanges of bare bytes, to time the network without an operator.
#pragma once

#include <memory>

#include "kdslash/lattice.hpp"

namespace kdslash {

class Exchange;

// Every call is collective.
class HaloProbe {
 public:
  // A face of `face_bytes`, a multiple of 16, for each of the two neighbours along a partitioned axis.
  HaloProbe(const Lattice& lattice, int axis, std::int64_t face_bytes);

  // Queues a kernel that fills the faces, as packing would, and their exchange.
  void exchange();
  // Whether every rank's ghosts hold what its neighbours sent last.
  bool verified() const;
  std::string_view transport() const;

 private:
  Lattice lattice_;
  int axis_;
  std::shared_ptr<Exchange> exchange_;
  unsigned turn_ = 0;
};

// Queues a kernel that does nothing.
void launch_nothing();

}  // namespace kdslash
