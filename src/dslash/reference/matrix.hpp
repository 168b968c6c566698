// Dense complex matrices for the CPU reference.
#pragma once

#include <array>
#include <complex>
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
  Complex& operator()(std::size_t row, std::size_t column) { return elements[3 * row + column]; }
  const Complex& operator()(std::size_t row, std::size_t column) const { return elements[3 * row + column]; }
};

ColourMatrix operator+(ColourMatrix a, const ColourMatrix& b);
ColourMatrix operator*(Complex factor, ColourMatrix a);
ColourMatrix operator*(const ColourMatrix& a, const ColourMatrix& b);
ColourMatrix adjoint(const ColourMatrix& a);
// By its series.
ColourMatrix exponential(const ColourMatrix& a);
// a (a† a)^(-1/2), from the singular vectors. Not finite for a singular matrix.
ColourMatrix unitary_part(ColourMatrix a);
// Multiplies each consecutive triple of `vector`.
Vector operator*(const ColourMatrix& a, const Vector& vector);

// A square matrix of any size.
class Matrix {
 public:
  explicit Matrix(std::size_t size) : size_(size), elements_(size * size) {}
  Matrix(std::initializer_list<std::initializer_list<Complex>> rows);
  explicit Matrix(const ColourMatrix& colour) : size_(3), elements_(colour.elements.begin(), colour.elements.end()) {}
  static Matrix identity(std::size_t size);

  std::size_t size() const { return size_; }
  Complex& operator()(std::size_t row, std::size_t column) { return elements_[row * size_ + column]; }
  const Complex& operator()(std::size_t row, std::size_t column) const { return elements_[row * size_ + column]; }

  // Acts on the middle index of a vector [any, size(), inner].
  Vector apply(const Vector& vector, std::size_t inner = 1) const;

  friend Matrix operator+(Matrix a, const Matrix& b);
  friend Matrix operator*(Complex factor, Matrix a);
  friend Matrix operator*(const Matrix& a, Matrix b);

 private:
  std::size_t size_;
  Vector elements_;
};

Matrix operator-(const Matrix& a, const Matrix& b);
Matrix adjoint(const Matrix& a);
// The Kronecker product: the index of `b` runs fastest.
Matrix kron(const Matrix& a, const Matrix& b);
// Gauss-Jordan elimination with partial pivoting. A singular matrix gives elements that are not finite.
Matrix inverse(Matrix a);

// The DeGrand-Rossi basis.
const Matrix& gamma_matrix(int mu);
const Matrix& gamma5();

// y += factor x
void add_to(Vector& y, Complex factor, const Vector& x);

}  // namespace kdslash::reference
