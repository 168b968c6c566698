// Fermion fields on the device, and their vector algebra.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kdslash/lattice.hpp"

namespace kdslash {

// Half is 16-bit fixed point with one float norm a spinor, and float arithmetic.
enum class Precision : std::uint8_t { Double, Single, Half };
enum class Sites : std::uint8_t { Even, Odd, All };

std::string_view name(Precision precision);

inline constexpr int max_slices = 64;

// Operators, files and UserArrays take quarks: 3 colours, and 4 spins or 1. Vector algebra takes any numbers of both.
struct FieldShape {
  int spins = 4;   // 4, or 1 for staggered fermions
  int slices = 1;  // values on one 4D site: flavours, fifth coordinates or sources
  int colours = 3;

  int numbers_per_slice() const { return spins * colours; }
  bool operator==(const FieldShape&) const = default;
};

// A handle: copies share their values. Host arrays are [site, spin, colour] in the DeGrand-Rossi basis, and cover both
// parities: sites that the field does not hold are ignored on the way in and zero on the way out.
class FermionField {
 public:
  // Zeros. Collective.
  FermionField(const Lattice& lattice, FieldShape shape, Precision precision, Sites sites = Sites::All);

  const Lattice& lattice() const;
  FieldShape shape() const;
  Precision precision() const;
  Sites sites() const;
  // Device memory held on this rank.
  std::int64_t bytes() const;
  // A field that shares one parity of this one.
  FermionField part(Sites wanted) const;

  // Copies consecutive local sites of one slice, from `first_site` on, from or to the host. Not collective.
  void write(int slice, std::int64_t first_site, std::span<const std::complex<double>> values);
  void read(int slice, std::int64_t first_site, std::span<std::complex<double>> values) const;
  // Some global sites as [site, slice, spin, colour], on every rank. Collective, with the same list everywhere.
  std::vector<std::complex<double>> gather(std::span<const Coordinates> sites) const;

  struct Data;
  const Data& data() const;

 private:
  explicit FermionField(std::shared_ptr<Data> data);
  std::shared_ptr<Data> data_;
};

// Component colours * spin + colour of a random field, at the global site with natural index `site`. Its real and
// imaginary parts are uniform in [-1, 1), and the same on every grid and back end.
std::complex<double> random_component(std::uint64_t seed, std::int64_t site, int slice, int component);
// Sets every component to its random_component.
void fill_random(FermionField& field, std::uint64_t seed);
void fill_zero(FermionField& field);

// Negates the second half of the spins, or with one spin the odd sites.
void apply_gamma5(FermionField& field);

// Copies the sites that `to` holds, between any two precisions.
void copy(FermionField& to, const FermionField& from);
void copy_slice(FermionField& to, int to_slice, const FermionField& from, int from_slice);

// These need fields of one lattice, shape and set of sites, in any precisions.
// Sums are collective and accumulate in double.

// y = a x + b y
void axpby(std::complex<double> a, const FermionField& x, std::complex<double> b, FermionField& y);
// The sum of conj(x) y.
std::complex<double> inner_product(const FermionField& x, const FermionField& y);
double norm2(const FermionField& x);

}  // namespace kdslash
