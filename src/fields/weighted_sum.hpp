// Sums of several fields of one precision, in one pass over them. The factors lie on the device, so a recurrence whose
// coefficients are known beforehand can be queued without a wait.
#pragma once

#include "fields/by_source.hpp"
#include "fields/fermion_data.hpp"

namespace kdslash {

inline constexpr int max_terms = 17;

View<Complex<double>*> to_device_factors(const std::vector<std::complex<double>>& factors);

// out = the sum of factors[j, source] terms[j], with the source fastest. What has a factor of zero is not read, and
// `out` may be one of the terms.
void weighted_sum(const FermionField& out, VectorSet terms, const Complex<double>* factors, int sources);

}  // namespace kdslash
