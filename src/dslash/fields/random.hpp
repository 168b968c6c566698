// Random numbers that are a function of where they are used, so that no grid, back end or thread order changes them.
#pragma once

#include "algebra/complex.hpp"

namespace kdslash {

class RandomStream {
 public:
  KDSLASH_INLINE RandomStream(std::uint64_t seed, std::int64_t site, int stream)
      : key_(mix(mix(mix(seed + gamma) + static_cast<std::uint64_t>(site) * gamma) +
                 static_cast<std::uint64_t>(stream))) {}

  // A seed for further streams.
  KDSLASH_INLINE std::uint64_t key() const { return key_; }

  // In [-1, 1), and exact in any floating-point mode.
  KDSLASH_INLINE double uniform(int counter) const {
    return static_cast<double>(mix(key_ + static_cast<std::uint64_t>(counter + 1) * gamma) >> 11U) * 0x1p-52 - 1;
  }

  KDSLASH_INLINE Complex<double> uniform_complex(int counter) const {
    return {uniform(2 * counter), uniform(2 * counter + 1)};
  }

  // Each part has variance 1.
  KDSLASH_INLINE Complex<double> gaussian(int counter) const {
    const Complex<double> u = uniform_complex(counter);
    const double radius = std::sqrt(-2 * std::log((1 - u.re) / 2));
    return {radius * std::cos(M_PI * u.im), radius * std::sin(M_PI * u.im)};
  }

  // The increment and the output function of the SplitMix64 generator.
  static constexpr std::uint64_t gamma = 0x9e3779b97f4a7c15;

  KDSLASH_INLINE static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27U) * 0x94d049bb133111eb;
    return z ^ z >> 31U;
  }

 private:
  std::uint64_t key_;
};

}  // namespace kdslash
