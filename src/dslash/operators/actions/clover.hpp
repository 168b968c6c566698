// Wilson fermions with the clover term, which setup/clover_field.cpp builds.
#pragma once

#include "operators/actions/wilson.hpp"

namespace kdslash {

inline Parameter csw(double& value) { return {"csw", value, "Clover coefficient"}; }
inline Parameter csw_time(std::optional<double>& value) {
  return {"csw-time", value, "Clover coefficient of the planes that contain t; by default csw"};
}

template <class CloverType>
CloverCoefficients clover_of(const CloverType& p) {
  return {p.kappa * p.csw, p.kappa * p.csw_time.value_or(p.csw)};
}

inline Parameters parameters_of(Clover& p) {
  return {kappa(p.kappa), csw(p.csw), csw_time(p.csw_time), anisotropy(p.anisotropy)};
}
inline Description description_of(const Clover& p) {
  return wilson_type({.kappa = p.kappa, .clover = clover_of(p)}, p.anisotropy, {}, 552, Spectrum::RightHalfPlane);
}

}  // namespace kdslash
