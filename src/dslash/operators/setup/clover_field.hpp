// The clover term C as the kernels read it, and the way to invert it.
#pragma once

#include "algebra/hermitian.hpp"
#include "fields/records.hpp"
#include "kdslash/gauge_field.hpp"
#include "lattice/layout.hpp"
#include "operators/actions/site_term.hpp"

namespace kdslash {

// Slots are chiralities.
template <Precision precision>
using CloverRecords = Records<precision, clover_reals, Span::Normed, 2>;
template <Precision precision>
using InverseRecords = Records<precision, 36, Span::Normed, 2>;

// Kokkos 3 takes a View of plain Arrays for one more axis.
template <int reals>
struct Block : Array<double, reals> {};

// Indexed (chirality, site), with sites in natural order.
using CloverBlocks = WideView<Block<clover_reals>**>;
using InverseBlocks = WideView<Block<36>**>;

struct OwnClover::Data {
  Lattice lattice;
  CloverBlocks blocks;
};

// Stores element i, counted row by row, of the d and w of algebra/hermitian.hpp.
KDSLASH_INLINE void put_clover_element(Block<clover_reals>& reals, int i, const Complex<double>& d,
                                       const Complex<double>& w) {
  const int row = i / 3, column = i % 3;
  if (row == column) reals[row] = d.re;
  if (row > column) {
    reals[2 + 2 * (row + column)] = d.re;
    reals[3 + 2 * (row + column)] = d.im;
  }
  reals[10 + 2 * i] = w.re;
  reals[11 + 2 * i] = w.im;
}

// The matrix to invert is C, or with a shift C² + shift. Where all its blocks are positive definite and well
// conditioned, kernels solve with them in registers. Otherwise its inverse is stored.
struct CloverField {
  std::array<Storage, 2> blocks;
  std::array<Storage, 2> inverses;  // empty unless needed
  // With a shift, C times the inverse. Formed in a kernel, that product would amplify the rounding of C.
  std::array<Storage, 2> quotients;
  std::string singular;  // if not empty, why there is no inverse

  CloverCoefficients built = {};  // those of `blocks`
  double radius = 0;              // a bound on the norm of a block, less 1
  double scale = 1;               // C - 1 is this multiple of what is stored
  CloverCoefficients coefficients = {};
  std::optional<double> shift = std::nullopt;
};

// Collective.
CloverField make_clover_field(const GaugeField& gauge, const Layout& layout, Precision precision,
                              const CloverCoefficients& coefficients, std::optional<double> shift);

// Takes other coefficients without touching a block, if they are a multiple of those built and the bound on the norm
// shows that kernels can solve with the result. Returns whether it could.
bool rescale(CloverField& field, Precision precision, const CloverCoefficients& coefficients,
             std::optional<double> shift);

// Inverts the blocks of one rank. Returns the first site with a singular block, if there is one. `quotients` is filled
// only with a shift.
std::optional<int> invert_blocks(const InverseBlocks& inverses, const InverseBlocks& quotients,
                                 const CloverBlocks& blocks, std::optional<double> shift);

}  // namespace kdslash
