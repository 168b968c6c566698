// Puts a coarse level on fewer ranks than the finer one has.
//
// Neighbouring ranks form *groups*, and every rank of a group holds the sites of the whole group. So there are as many
// *copies* of the level as a group has ranks, and each is a Lattice on a communicator of its own. The copies do the
// same work and never talk. No rank idles or holds more than another, a restriction costs one all-reduce in each group,
// and a prolongation none.
#pragma once

#include "kdslash/geometry.hpp"

namespace kdslash {

class Gathering {
 public:
  // The grid of `coarse` divides that of `finer`. If they are equal, a group is one rank. Collective.
  Gathering(const Lattice& finer, const Geometry& coarse);

  // This rank's copy.
  const Lattice& lattice() const { return lattice_; }
  // Where the sites that come from this rank's own blocks begin, on the whole coarse lattice.
  const Coordinates& origin() const { return origin_; }
  bool has_groups() const { return group_ != nullptr; }

  // Each rank has set its own sites of a single field, and the others to zero. This gives all of them to each.
  void merge(const FermionField& field) const;

 private:
  Lattice lattice_;
  Coordinates origin_ = {};
  std::shared_ptr<MPI_Comm> group_;
};

}  // namespace kdslash
