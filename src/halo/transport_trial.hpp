// A few exchanges, which show whether a transport delivers and how fast.
#pragma once

#include "halo/transports/transport.hpp"

namespace kdslash {

// The seconds of one exchange on the slowest rank. If the transport fails or spoils a face on any rank, it is
// abandoned and every rank throws. Collective, also on a rank without sides.
double try_transport(const Lattice& lattice, FaceTransport& transport, const SidePacks& sides);

}  // namespace kdslash
