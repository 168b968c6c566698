// Dense complex matrices for the CPU reference.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <vector>

namespace kdslash::reference {

using Complex = std::complex<double>;
using Vector = std::vector<Complex>;

// A 3x3 matrix by rows. Links have a type of their own because smearing multiplies millions of them.
struct ColourMatrix {
  std::array<Complex, 9> elements = {};

  static ColourMatrix identity() { return {{1, 0, 0, 0, 1, 0, 0, 0, 1}}; }
  static constexpr std::size_t size() { return 3; }
  Complex& operator()(std::size_t row, std::size_t column) { return elements[3 * row + column]; }
  const Complex& operator()(std::size_t row, std::size_t column) const { return elements[3 * row + column]; }
};

ColourMatrix operator*(const ColourMatrix& a, const ColourMatrix& b);
// By its series.
ColourMatrix exponential(const ColourMatrix& a);
// a (a† a)^(-1/2), from the singular vectors. Not finite for a singular matrix.
ColourMatrix unitary_part(ColourMatrix a);
// Multiplies each consecutive triple of `vector`.
Vector operator*(const ColourMatrix& a, const Vector& vector);

// A square matrix of any size.
class Matrix {
 public:
  explicit Matrix(std::size_t size) : elements(size * size), size_(size) {}
  Matrix(std::initializer_list<std::initializer_list<Complex>> rows);
  explicit Matrix(const ColourMatrix& colour) : elements(colour.elements.begin(), colour.elements.end()), size_(3) {}
  static Matrix identity(std::size_t size);

  std::size_t size() const { return size_; }
  Complex& operator()(std::size_t row, std::size_t column) { return elements[row * size_ + column]; }
  const Complex& operator()(std::size_t row, std::size_t column) const { return elements[row * size_ + column]; }

  // Acts on the middle index of a vector [any, size(), inner].
  Vector apply(const Vector& vector, std::size_t inner = 1) const;

  Vector elements;  // by rows

 private:
  std::size_t size_;
};

template <class M>
concept Square = std::same_as<M, ColourMatrix> || std::same_as<M, Matrix>;

template <Square M>
M operator+(M a, const M& b) {
  for (std::size_t i = 0; i < a.elements.size(); ++i) a.elements[i] += b.elements[i];
  return a;
}

template <Square M>
M operator*(Complex factor, M a) {
  for (Complex& element : a.elements) element *= factor;
  return a;
}

template <Square M>
M adjoint(const M& a) {
  M result = a;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) result(i, j) = std::conj(a(j, i));
  }
  return result;
}

Matrix operator-(const Matrix& a, const Matrix& b);
Matrix operator*(const Matrix& a, Matrix b);
// The Kronecker product: the index of `b` runs fastest.
Matrix kron(const Matrix& a, const Matrix& b);
// Gauss-Jordan elimination with partial pivoting. A singular matrix gives elements that are not finite.
Matrix inverse(Matrix a);

// The DeGrand-Rossi basis.
const Matrix& gamma_matrix(int mu);
const Matrix& gamma5();

// y += factor x. An empty y counts as zeros.
void add_to(Vector& y, Complex factor, const Vector& x);

}  // namespace kdslash::reference
