// Moves fields to and from a program's own arrays, without touching the host. kokkos.hpp does so for Views.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kdslash/fermion_field.hpp"
#include "kdslash/gauge_field.hpp"

namespace kdslash {

enum class SiteOrdering : std::uint8_t {
  Natural,  // x fastest and t slowest
  EvenOdd,  // the even sites in that order, then the odd ones; for a field of one parity, those alone
};

// Chiral is tmLQCD's: its spins 0 to 3 are 3, −2, −1 and 0 of DeGrand-Rossi. Its γ5 is minus ours, and so is its mu.
enum class GammaBasis : std::uint8_t { DeGrandRossi, Chiral };

inline Choices<SiteOrdering> choices_of(SiteOrdering) {
  return {{"natural", SiteOrdering::Natural}, {"even-odd", SiteOrdering::EvenOdd}};
}

inline Choices<GammaBasis> choices_of(GammaBasis) {
  return {{"degrand-rossi", GammaBasis::DeGrandRossi}, {"chiral", GammaBasis::Chiral}};
}

// A rank's complex numbers. Links are [site, mu, row, column]. Fermions are [slice, site, spin, colour], without the
// slice axis for one slice and without the spin axis for one spin. In natural order, the site axis may also be four: t,
// z, y, x.
struct UserArray {
  void* data = nullptr;                     // on a GPU, aligned to a whole complex number
  Precision precision = Precision::Double;  // or Single
  std::vector<std::int64_t> extents = {};
  std::vector<std::int64_t> strides = {};  // in complex numbers; by default the last index runs fastest
  SiteOrdering ordering = SiteOrdering::Natural;
  bool on_host = false;  // else in the memory that holds the fields
  GammaBasis basis = GammaBasis::DeGrandRossi;
};

// These queue a copy, so the array must be ready before and stay until `fence()`; one on the host is done with on
// return. Sites that a field does not hold are ignored on the way in and zero on the way out. Not collective.
void copy_in(FermionField& to, const UserArray& from);
void copy_out(const UserArray& to, const FermionField& from);
void copy_in(GaugeField& to, const UserArray& from);
void copy_out(const UserArray& to, const GaugeField& from);
// The same with one array, or with one of [site, row, column] for each of x, y, z and t.
void copy_in(GaugeField& to, std::span<const UserArray> from);
void copy_out(std::span<const UserArray> to, const GaugeField& from);

}  // namespace kdslash
