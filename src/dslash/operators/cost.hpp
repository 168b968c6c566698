// What one application costs by convention, whatever the kernels do. docs/operators.md has the tables.
#pragma once

#include <algorithm>

#include "kdslash/geometry.hpp"

namespace kdslash {

struct Cost {
  double flops_per_site = 0;  // per output site and slice
  double flops = 0;           // of the whole lattice
  double bytes = 0;           // compulsory traffic of the whole lattice
};

// Hop and the Schur forms cover one parity; the other forms cover both.
Cost cost(const Extents& lattice, const Action& action, Form form, const OperatorOptions& options);

// The part of operator_memory that is freed once the operator is made.
double setup_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options);

// The packed size of one parity of a fermion field.
double parity_bytes(const Extents& lattice, FieldShape shape, Precision precision);

inline Precision halo_precision(const OperatorOptions& options) {
  return std::max(options.precision, options.halo_precision.value_or(options.precision));
}

inline Dagger opposite(Dagger dagger) { return dagger == Dagger::No ? Dagger::Yes : Dagger::No; }

inline bool is_schur(Form form) { return form == Form::Schur || form == Form::SchurSym; }

inline double field_bytes(const FermionField& half) {
  return parity_bytes(half.lattice().global(), half.shape(), half.precision());
}

}  // namespace kdslash
