// A clover term that the caller has built, for the `own_clover` of an action.
#pragma once

#include <memory>

#include "kdslash/array.hpp"

namespace kdslash {

// A handle, whose values never change.
class OwnClover {
 public:
  // C is `factor` times the array, which has the packed form of docs/operators.md: 72 reals a site, given as 36
  // consecutive complex numbers. It must be 1 + sigma F for some field strength F; anything else is refused.
  // Collective.
  OwnClover(const Lattice& lattice, const UserArray& packed, double factor = 1);

  bool operator==(const OwnClover&) const = default;

  struct Data;
  const Data& data() const;

 private:
  std::shared_ptr<Data> data_;
};

}  // namespace kdslash
