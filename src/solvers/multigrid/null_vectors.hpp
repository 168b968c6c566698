// The null vectors of each level: a few vectors, on one parity and in single precision, that are rich in low modes.
// Every call is collective.
#pragma once

#include "multigrid/coarse_system.hpp"

namespace kdslash {

using NullVectors = std::vector<FermionField>;

// Passes the vectors through step(out, in), as many at once as the system has sources, and makes them orthonormal.
void transform_all(NullVectors& vectors, const LinearOperator& system,
                   const std::function<void(FermionField& out, FermionField& in)>& step);

// These call `progress` now and then.
NullVectors find_null_vectors(int count, const Operator& dirac, const std::function<void()>& progress);
// Fits those of a nearby operator to this one. False if they are too far off, and have been left as they were.
bool refresh_null_vectors(NullVectors& vectors, const Operator& dirac, const std::function<void()>& progress);

// Finds them on a coarse level, or if there are some, refreshes those.
void fit_coarse_null_vectors(NullVectors& vectors, int count, const CoarseSystem& system);

}  // namespace kdslash
