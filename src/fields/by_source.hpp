// Vector algebra with a number for each source, between fields of any precisions that have one shape and set of sites.
// Slice s belongs to source s % sources.
#pragma once

#include <vector>

#include "kdslash/fermion_field.hpp"

namespace kdslash {

using PerSource = std::vector<std::complex<double>>;

// out = a x + b y, where a list of one serves every source. What has a factor of zero is not read. `out` may be x or y.
void combine(FermionField& out, const PerSource& a, const FermionField& x, const PerSource& b, const FermionField& y);
inline void scale(FermionField& x, const PerSource& a) { combine(x, a, x, {0}, x); }

// Fields that are worked on as a block, such as a Krylov basis. A matrix between two sets x and y lists a PerSource for
// each pair, with x fastest.
using VectorSet = std::span<const FermionField>;

struct Pairing {
  VectorSet left;
  const FermionField& right;
};

// <left[j], right> for each pairing in turn, for one wait and one all-reduce. Collective, as are the three after it.
std::vector<PerSource> inner_products(const std::vector<Pairing>& pairings, int sources);
// The matrix of <x[j], y[k]>.
std::vector<PerSource> inner_products(VectorSet x, VectorSet y, int sources);
inline PerSource inner_products(const FermionField& x, const FermionField& y, int sources) {
  return inner_products({&x, 1}, {&y, 1}, sources).front();
}
std::vector<double> norms(const FermionField& x, int sources);

// y[k] += the sum of a[j, k] x[j]. No field may be in both sets.
void add_combinations(VectorSet y, const std::vector<PerSource>& a, VectorSet x);

// Adds the spins of one chirality (0 is P+) of a slice to a slice of another field of spinors.
void add_chiral_half(FermionField& to, int to_slice, const FermionField& from, int from_slice, int chirality);

}  // namespace kdslash
