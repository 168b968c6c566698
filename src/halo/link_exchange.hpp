// Keeps the halo of links that change, over the transports that the operators use.
#pragma once

#include "halo/exchange.hpp"
#include "halo/link_halo.hpp"

namespace kdslash {

// Every call is collective.
class LinkExchange {
 public:
  explicit LinkExchange(const GaugeField& gauge);

  // Up to one site outside the rank.
  const LinkHalo& links() const { return halo_; }
  // Queues the exchange of the links along one direction.
  void refresh(int mu);

 private:
  LinkHalo halo_;
  std::array<std::optional<Exchange>, 4> exchanges_;  // one for each partitioned axis
};

}  // namespace kdslash
