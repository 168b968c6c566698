// A double field on the slices of one axis, as a correlator has them.
#pragma once

#include <vector>

#include "kdslash/fermion_field.hpp"

namespace kdslash {

struct SliceSums {
  double squares = 0;
  double physical = 0;    // the squares of the 4D field: in 5D, of P+ on the last wall and P- on the first
  double magnitudes = 0;  // which cannot underflow
};

// Indexed [source][coordinate].
template <class T>
using Profile = std::vector<std::vector<T>>;

// The field holds `sources` 4D fields, or with one source it may be 5D. Collective.
Profile<SliceSums> slice_sums(const FermionField& field, int sources, int axis);
// Sets the other slices to zero.
void keep_slices(FermionField& field, int axis, const Profile<char>& kept);

}  // namespace kdslash
