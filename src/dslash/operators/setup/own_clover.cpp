// Brings a caller's clover term from its packed form into that of algebra/hermitian.hpp.
#include "core/misuse.hpp"
#include "fields/gauge_data.hpp"
#include "operators/setup/clover_field.hpp"

namespace kdslash {
namespace {

// A site's 72 reals take the room of its four links, so the copy of links serves.
GaugeField on_device(const Lattice& lattice, UserArray array) {
  GaugeField reals(lattice);
  agree(lattice.comm(), "the clover term: ", [&] {
    if (array.extents.empty() || array.extents.back() != 36 || (!array.strides.empty() && array.strides.back() != 1))
      throw Error("the last axis of the array must have 36 consecutive pairs of reals");
    array.extents.pop_back();
    array.extents.insert(array.extents.end(), {4, 3, 3});
    if (!array.strides.empty()) array.strides.insert(array.strides.end() - 1, {9, 3});
    copy_in(reals, array);
  });
  return reals;
}

KDSLASH_INLINE Hermitian<double> unpacked(const LinkView& numbers, int site, int block, double factor) {
  Array<double, 36> reals;
  for (int i = 0; i < 18; ++i) {
    const Complex<double> pair = numbers(2 * block + i / 9, site)[i % 9];
    reals[2 * i] = pair.re;
    reals[2 * i + 1] = pair.im;
  }
  return to_hermitian(reals, factor);
}

// Of a block 1 + [[d, w†], [w, −d]]. From the chiral basis, d becomes −d and w becomes −w†.
KDSLASH_INLINE Block<clover_reals> compressed(const Hermitian<double>& m, bool chiral) {
  Block<clover_reals> reals = {};
  for (int i = 0; i < 9; ++i) {
    const int row = i / 3, column = i % 3;
    const Complex<double> d = row == column ? Complex<double>{m.diagonal[row] - 1, 0} : m(row, column);
    put_clover_element(reals, i, chiral ? -d : d, chiral ? -m(row, 3 + column) : m(3 + row, column));
  }
  return reals;
}

KDSLASH_INLINE double distance(const Hermitian<double>& a, const Hermitian<double>& b) {
  double sum = 0;
  for (int i = 0; i < 6; ++i) sum += (a.diagonal[i] - b.diagonal[i]) * (a.diagonal[i] - b.diagonal[i]);
  for (int i = 0; i < 15; ++i) sum += abs2(a.lower[i] - b.lower[i]);
  return nan_to_infinity(std::sqrt(sum));
}

// Returns how far the worst block is from the form that is stored.
double fill(const CloverBlocks& blocks, const LinkView& numbers, double factor, bool chiral) {
  return max_over(
      "kdslash::clover::own", blocks.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const int block = static_cast<int>(i & 1), site = static_cast<int>(i >> 1);
        const Hermitian<double> given = unpacked(numbers, site, block, factor);
        blocks(chiral ? 1 - block : block, site) = compressed(given, chiral);
        return distance(given, expand_clover(compressed(given, false), 1.0));
      });
}

}  // namespace

OwnClover::OwnClover(const Lattice& lattice, const UserArray& packed, double factor) {
  const GaugeField reals = on_device(lattice, packed);
  const CloverBlocks blocks(uninitialised("kdslash::clover::own"), 2, lattice.local_volume());
  const double error = fill(blocks, reals.data().links, factor, packed.basis == GammaBasis::Chiral);
  if (all_reduce(lattice.comm(), error / (packed.precision == Precision::Single ? 1e-5 : 1e-13), MPI_MAX) > 1)
    throw Error(
        "the clover term is not 1 + sigma F: each block must be finite, and 1 + [[d, w^dagger], [w, -d]] in spin. "
        "If its diagonal holds a mass, give the inverse of that as the factor");
  data_ = make_on_device<Data>("an OwnClover", Data{lattice, blocks});
}

const OwnClover::Data& OwnClover::data() const { return held_on_device(data_, "an OwnClover"); }

}  // namespace kdslash
