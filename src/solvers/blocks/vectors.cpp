// Y is small beside X, so it is copied to fields like those of X, unless it is such fields already.
#include "blocks/columns.hpp"
#include "core/message.hpp"

namespace kdslash {
namespace {

Precision precision_of(const Vectors& set) { return set.fields.front().precision(); }

// The vectors as one field each: the same fields where that serves, and else copies.
std::vector<FermionField> separate(const Vectors& set, Precision precision) {
  for (const FermionField& field : set.fields) {
    require_alike(field, set.fields.front());
    if (field.precision() != precision_of(set)) throw Error("a set of vectors needs fields of one precision");
  }
  if (set.sources == 1 && precision_of(set) == precision) return {set.fields.begin(), set.fields.end()};
  std::vector<FermionField> copies = make_vectors(set.size, set.fields.front(), set.sources, precision);
  copy_vectors(copies, set);
  return copies;
}

}  // namespace

DenseMatrix overlaps(const Vectors& x, const Vectors& y, Known known) {
  if (x.size == 0 || y.size == 0) return {x.size, y.size};
  const Precision precision = std::min(precision_of(x), Precision::Single);
  if (x.sources > 1 && x.sources == y.sources && precision_of(x) == precision && precision_of(y) == precision) {
    require_alike(x.fields.front(), y.fields.front());
    return overlaps_of_alike(x, y, known);
  }
  const std::vector<FermionField> left = separate(x, precision), right = separate(y, precision);
  require_alike(left.front(), right.front());
  return overlaps_of_alike(left, right, known);
}

void multiply(const Vectors& y, Update update, const Vectors& x, const DenseMatrix& a) {
  if (a.elements.empty() || a.rows != x.size || a.columns != y.size) throw Error("each pair of vectors needs a factor");
  const Precision precision = std::min(precision_of(x), Precision::Single);
  const std::vector<FermionField> from = separate(x, precision), to = separate(y, precision);
  require_alike(from.front(), to.front());
  multiply_fields(to, update, from, a);
  if (y.sources > 1 || precision_of(y) != precision) copy_vectors(y, to);
}

DenseMatrix project_out(const Vectors& y, const Vectors& basis) {
  const DenseMatrix amounts = overlaps(basis, y);
  if (basis.size > 0) multiply(y, Update::Add, basis, -amounts);
  return amounts;
}

void whiten(const Vectors& y, const DenseMatrix& gram) {
  auto [squares, axes] = eigensystem_of(y.fields.front().lattice().comm(), gram);
  if (squares.back() == 0) return;
  const double least = (precision_of(y) == Precision::Double ? 1e-15 : 1e-7) * squares.back();
  for (int k = 0; k < axes.columns; ++k) {
    for (int j = 0; j < axes.rows; ++j) axes(j, k) /= std::sqrt(std::max(squares[k], least));
  }
  multiply(y, Update::Replace, y, axes);
}

void orthonormalise(const Vectors& y, const Vectors& basis) {
  project_out(y, basis);
  whiten(y, overlaps(y, y, Known::Hermitian));
}

void copy_vectors(const Vectors& to, const Vectors& from) {
  for (int i = 0; i < to.size; ++i) {
    const int j = std::min(i, from.size - 1);
    FermionField target = to.fields[i / to.sources];
    const FermionField& source = from.fields[j / from.sources];
    // A vector that is a whole field may have several slices.
    to.sources == 1 && from.sources == 1 ? axpby(1, source, 0, target)
                                         : copy_slice(target, i % to.sources, source, j % from.sources);
  }
}

std::vector<FermionField> make_vectors(int count, const FermionField& block, int sources, Precision precision) {
  FieldShape shape = block.shape();
  shape.slices /= sources;
  std::vector<FermionField> vectors;
  while (std::ssize(vectors) < count) vectors.emplace_back(block.lattice(), shape, precision, block.sites());
  return vectors;
}

}  // namespace kdslash
