// Binary numbers in either byte order.
#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace kdslash::io {

using Complex = std::complex<double>;

template <class T>
T byte_swapped(T value) {
  if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<std::uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<std::uint32_t>(value)));
  } else {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
  }
}

template <class T>
T load(const char* bytes, std::endian order) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return order == std::endian::native ? value : byte_swapped(value);
}

template <class T>
void store(char* bytes, T value, std::endian order) {
  if (order != std::endian::native) value = byte_swapped(value);
  std::memcpy(bytes, &value, sizeof value);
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

// Fills `values` from numbers that lie `stride` bytes apart.
inline void decode(NumberType type, const char* bytes, std::int64_t stride, std::span<Complex> values) {
  for (Complex& value : values) {
    value = type.real_bytes == 8 ? Complex(load<double>(bytes, type.order), load<double>(bytes + 8, type.order))
                                 : Complex(load<float>(bytes, type.order), load<float>(bytes + 4, type.order));
    if (&value != &values.back()) bytes += stride;
  }
}

// Stores `values` as consecutive doubles.
inline void encode(std::span<const Complex> values, std::endian order, char* bytes) {
  for (const Complex& value : values) {
    store(bytes, value.real(), order);
    store(bytes + 8, value.imag(), order);
    bytes += 16;
  }
}

}  // namespace kdslash::io
