// The block algebra: a set of vectors as the columns of a tall matrix. They have one shape and set of sites, and any
// precision. Products are formed in that of X, or for 16 bits in single. Every call that returns a
// matrix or makes vectors orthonormal is collective.
#pragma once

#include "blocks/dense.hpp"
#include "fields/by_source.hpp"

namespace kdslash {

// It refers to fields that others hold.
struct Vectors {
  // Fields that are one vector each.
  Vectors(const std::ranges::range auto& set) : fields(set), size(static_cast<int>(fields.size())) {}
  // The first `count` of a block's sources.
  Vectors(const FermionField& block, int block_sources, int count)
      : fields(&block, 1), sources(block_sources), size(count) {}
  Vectors(const FermionField& block, int block_sources) : Vectors(block, block_sources, block_sources) {}

  VectorSet fields;
  int sources = 1;  // in each field
  int size;
};

enum class Known : std::uint8_t { Nothing, Hermitian };

// X† Y. If that is known to be Hermitian, only its upper triangle.
DenseMatrix overlaps(const Vectors& x, const Vectors& y, Known known = Known::Nothing);

enum class Update : std::uint8_t { Replace, Add };

// Y = X a, or Y += X a. The two sets may share fields, so that a basis is rotated in place.
void multiply(const Vectors& y, Update update, const Vectors& x, const DenseMatrix& a);

// field = A of_a + B of_b, or that added to it. Rows and columns that a matrix lacks count as zeros.
struct Mixture {
  FermionField field;
  Update update;
  DenseMatrix of_a;
  DenseMatrix of_b = {0, 0};
};

// Makes one or two of them in one pass, where A and B are the sources of two fields. All fields are in single or all in
// double, and a result may be `a` or `b` itself.
void mix_sources(const FermionField& a, const FermionField& b, int sources, const std::vector<Mixture>& mixtures);

// Takes the part that lies in an orthonormal basis out of Y, and returns what that was: basis† Y.
DenseMatrix project_out(const Vectors& y, const Vectors& basis);
// Makes Y orthonormal, given the upper triangle of Y† Y. Where it has lost a direction, this blows the rounding noise
// up into a new one, and a second call is needed.
void whiten(const Vectors& y, const DenseMatrix& gram);
// A step of block Gram-Schmidt: Y becomes orthonormal, and orthogonal to an orthonormal basis.
void orthonormalise(const Vectors& y, const Vectors& basis);
// If `from` has too few, its last is repeated.
void copy_vectors(const Vectors& to, const Vectors& from);

// What the products allocate for sets of up to `count` vectors, each of `vector_bytes`.
double block_algebra_memory(int count, double vector_bytes);

// So many vectors of zeros, each like one source of `block`.
std::vector<FermionField> make_vectors(int count, const FermionField& block, int sources,
                                       Precision precision = Precision::Double);

}  // namespace kdslash
