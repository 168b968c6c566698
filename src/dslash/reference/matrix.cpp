#include "reference/matrix.hpp"

#include <utility>

namespace kdslash::reference {

using std::size_t;

ColourMatrix operator*(const ColourMatrix& a, const ColourMatrix& b) {
  ColourMatrix product;
  for (size_t i = 0; i < 3; ++i) {
    for (size_t j = 0; j < 3; ++j) product(i, j) = a(i, 0) * b(0, j) + a(i, 1) * b(1, j) + a(i, 2) * b(2, j);
  }
  return product;
}

ColourMatrix exponential(const ColourMatrix& a) {
  double size = 0;
  for (const Complex& element : a.elements) size += std::norm(element);
  const int squarings = size > 1 && std::isfinite(size) ? std::ilogb(size) / 2 + 1 : 0;
  ColourMatrix sum = ColourMatrix::identity();
  ColourMatrix term = sum;
  for (int order = 1; order <= 19; ++order) {
    term = std::ldexp(1.0 / order, -squarings) * (term * a);
    sum = sum + term;
  }
  for (int i = 0; i < squarings; ++i) sum = sum * sum;
  return sum;
}

// Jacobi's rotations make the columns of a orthogonal, and their product holds the right singular vectors.
ColourMatrix unitary_part(ColourMatrix a) {
  const auto overlap = [&](size_t p, size_t q) {
    return std::conj(a(0, p)) * a(0, q) + std::conj(a(1, p)) * a(1, q) + std::conj(a(2, p)) * a(2, q);
  };
  ColourMatrix right = ColourMatrix::identity();
  for (int sweep = 0, calm = 0; sweep < 90 && calm < 3; ++sweep) {
    const size_t p = sweep % 3;
    const size_t q = (p + 1) % 3;
    const Complex between = overlap(p, q);
    const double first = overlap(p, p).real();
    const double second = overlap(q, q).real();
    calm = std::norm(between) <= 1e-31 * first * second ? calm + 1 : 0;
    if (calm > 0) continue;
    const double angle = std::atan(2 * std::abs(between) / (second - first)) / 2;
    ColourMatrix rotation = ColourMatrix::identity();
    rotation(p, p) = rotation(q, q) = std::cos(angle);
    rotation(p, q) = std::sin(angle) * between / std::abs(between);
    rotation(q, p) = -std::conj(rotation(p, q));
    a = a * rotation;
    right = right * rotation;
  }
  ColourMatrix lengths;
  for (size_t i = 0; i < 3; ++i) lengths(i, i) = 1 / std::sqrt(overlap(i, i).real());
  return a * lengths * adjoint(right);
}

Vector operator*(const ColourMatrix& a, const Vector& vector) {
  Vector product(vector.size());
  for (size_t first = 0; first < vector.size(); first += 3) {
    for (size_t i = 0; i < 3; ++i)
      product[first + i] = a(i, 0) * vector[first] + a(i, 1) * vector[first + 1] + a(i, 2) * vector[first + 2];
  }
  return product;
}

Matrix::Matrix(std::initializer_list<std::initializer_list<Complex>> rows) : size_(rows.size()) {
  for (const auto& row : rows) elements.insert(elements.end(), row);
}

Matrix Matrix::identity(size_t size) {
  Matrix result(size);
  for (size_t i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Vector Matrix::apply(const Vector& vector, size_t inner) const {
  Vector product(vector.size());
  for (size_t i = 0; i < size_; ++i) {
    for (size_t j = 0; j < size_; ++j) {
      const Complex element = (*this)(i, j);
      if (element == 0.0) continue;
      for (size_t first = 0; first < vector.size(); first += size_ * inner) {
        for (size_t k = first; k < first + inner; ++k) product[i * inner + k] += element * vector[j * inner + k];
      }
    }
  }
  return product;
}

Matrix operator-(const Matrix& a, const Matrix& b) { return a + -1.0 * b; }

Matrix operator*(const Matrix& a, Matrix b) {
  b.elements = a.apply(b.elements, b.size());
  return b;
}

Matrix kron(const Matrix& a, const Matrix& b) {
  const size_t n = b.size();
  Matrix product(a.size() * n);
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a.size(); ++j) {
      if (a(i, j) == 0.0) continue;
      for (size_t k = 0; k < n; ++k) {
        for (size_t l = 0; l < n; ++l) product(i * n + k, j * n + l) = a(i, j) * b(k, l);
      }
    }
  }
  return product;
}

Matrix inverse(Matrix a) {
  const size_t n = a.size();
  Matrix result = Matrix::identity(n);
  for (size_t column = 0; column < n; ++column) {
    size_t pivot = column;
    for (size_t i = column + 1; i < n; ++i) {
      if (std::norm(a(i, column)) > std::norm(a(pivot, column))) pivot = i;
    }
    const Complex scale = 1.0 / a(pivot, column);
    for (Matrix* side : {&a, &result}) {
      for (size_t j = 0; j < n; ++j) {
        std::swap((*side)(column, j), (*side)(pivot, j));
        (*side)(column, j) *= scale;
      }
    }
    for (size_t i = 0; i < n; ++i) {
      const Complex factor = a(i, column);
      if (i == column || factor == 0.0) continue;
      for (size_t j = column; j < n; ++j) a(i, j) -= factor * a(column, j);
      for (size_t j = 0; j < n; ++j) result(i, j) -= factor * result(column, j);
    }
  }
  return result;
}

const Matrix& gamma_matrix(int mu) {
  constexpr Complex i(0, 1);
  static const std::array<Matrix, 4> matrices = {Matrix{{0, 0, 0, i}, {0, 0, i, 0}, {0, -i, 0, 0}, {-i, 0, 0, 0}},
                                                 Matrix{{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}},
                                                 Matrix{{0, 0, i, 0}, {0, 0, 0, -i}, {-i, 0, 0, 0}, {0, i, 0, 0}},
                                                 Matrix{{0, 0, 1, 0}, {0, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, 0}}};
  return matrices.at(mu);
}

const Matrix& gamma5() {
  static const Matrix product = gamma_matrix(0) * gamma_matrix(1) * gamma_matrix(2) * gamma_matrix(3);
  return product;
}

void add_to(Vector& y, Complex factor, const Vector& x) {
  if (y.empty()) y.resize(x.size());
  for (size_t i = 0; i < y.size(); ++i) y[i] += factor * x[i];
}

}  // namespace kdslash::reference
