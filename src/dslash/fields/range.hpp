// The sizes of numbers that each precision can hold.
#pragma once

#include <cfloat>

#include "core/message.hpp"
#include "kdslash/fermion_field.hpp"

namespace kdslash {

// Whether a field with this largest real keeps the precision's tolerance. Far smaller reals may be lost within it.
inline bool in_range(double largest, Precision precision) {
  const bool wide = precision == Precision::Double;
  return largest == 0 || (largest >= (wide ? DBL_MIN : 1e-32) && largest <= (wide ? DBL_MAX : FLT_MAX) / 2);
}

// `what` is the subject of the message.
inline std::string out_of_range(double largest, Precision precision, const std::string& what) {
  return concat(what, " is too ", largest < 1 ? "small" : "large", " for ", name(precision),
                " precision: its largest value is ", largest, "; scale it",
                precision == Precision::Double ? "" : ", or use double");
}

inline void require_in_range(double largest, Precision precision, const std::string& what) {
  if (!in_range(largest, precision)) throw Error(out_of_range(largest, precision, what));
}

// For what takes quark fields alone.
inline FieldShape quark_shape(FieldShape shape) {
  if (shape.colours == 3 && (shape.spins == 1 || shape.spins == 4)) return shape;
  throw Error(concat("this needs a field of 3 colours and 1 or 4 spins, not ", shape.colours, " and ", shape.spins));
}

// The largest magnitude of a real or imaginary part, as stored; infinite if one is not finite. Slice s belongs to
// source s % sources. Collective.
double largest_real(const FermionField& field, int source = 0, int sources = 1);
// The same on this rank alone.
double largest_local_real(const FermionField& field, int source = 0, int sources = 1);

}  // namespace kdslash
