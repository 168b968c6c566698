// Binary numbers in either byte order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kdslash::io {

using Complex = std::complex<double>;

template <class T>
T load(const char* bytes, std::endian order) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (order != std::endian::native) std::ranges::reverse(copy);
  return std::bit_cast<T>(copy);
}

template <class T>
void store(char* bytes, T value, std::endian order) {
  std::memcpy(bytes, &value, sizeof(T));
  if (order != std::endian::native) std::reverse(bytes, bytes + sizeof(T));
}

// The byte order in which a file begins with this number, if it does.
inline std::optional<std::endian> order_of_magic(std::string_view start, std::int32_t magic) {
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    if (start.size() >= 4 && load<std::int32_t>(&start.front(), order) == magic) return order;
  }
  return std::nullopt;
}

// How a file holds a complex number: two IEEE reals, the real part first.
struct NumberType {
  int real_bytes = 8;
  std::endian order = std::endian::big;

  std::int64_t bytes() const { return std::int64_t{2} * real_bytes; }
};

// The bytes of a matrix with three columns: a link, or the spins and colours of a site.
struct StoredMatrix {
  const char* first;
  std::int64_t row_stride;  // in bytes, as is the next
  std::int64_t column_stride;
};

// Fills `values` with its first rows.
inline void decode(NumberType type, StoredMatrix matrix, int rows, Complex* values) {
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < 3; ++column) {
      const char* bytes = matrix.first + row * matrix.row_stride + column * matrix.column_stride;
      *values++ = type.real_bytes == 8 ? Complex(load<double>(bytes, type.order), load<double>(bytes + 8, type.order))
                                       : Complex(load<float>(bytes, type.order), load<float>(bytes + 4, type.order));
    }
  }
}

// As consecutive doubles.
inline std::string encoded(std::span<const Complex> values, std::endian order) {
  std::string bytes(values.size_bytes(), '\0');
  char* next = bytes.data();
  for (const Complex& value : values) {
    store(next, value.real(), order);
    store(next + 8, value.imag(), order);
    next += 16;
  }
  return bytes;
}

}  // namespace kdslash::io
