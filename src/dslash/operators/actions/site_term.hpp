// Every operator is M = A - K D B, where D hops and A, K and B stay on a 4D site. Products of those three are site
// terms.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

#include "kdslash/own_clover.hpp"

namespace kdslash {

// number · K^left_k · B^b · A^a · K^right_k. Where both A and B appear, one is inverted and comes second.
struct Product {
  double number = 1;
  bool left_k = false;
  int b = 0;  // -1, 0 or 1
  int a = 0;  // likewise
  bool right_k = false;
};

// One step of a cyclic recurrence along the fifth direction, from state z and input y:
// out = direct y + emit z, then z = carry z + absorb y.
template <class T>
struct alignas(16) FifthStep {
  T carry, absorb, direct, emit;
};

// Any Product of a 5D operator, as one recurrence for each chirality. It gives half the true outputs.
struct FifthSystem {
  std::vector<FifthStep<std::complex<double>>> steps;  // [chirality, step]
  // [chirality, s]. Steps that start from z = 0 leave the cycle open, and this much of their last state closes it.
  std::vector<std::complex<double>> closings;
  int rising = 0;           // the chirality whose steps run towards larger s
  bool carries = false;     // whether any carry is not zero
  bool is_complex = false;  // whether the action's coefficients are, which takes other kernels
};

// kappa csw, for the planes without t and for those with it.
struct CloverCoefficients {
  double space;
  double time;
  std::optional<OwnClover> own = std::nullopt;  // in place of the term that they would build; both are then 1

  bool operator==(const CloverCoefficients&) const = default;
};

enum class Inversion : std::uint8_t { None, Solve, SolveSquared, Stored };

// Either `fifth`, or inversion(identity + i twist gamma5 tau3 + flavour tau1 + clover C), where the inversion is that
// of C or of C² + shift.
struct SiteTerm {
  double identity = 1;
  double twist = 0;
  double flavour = 0;
  double clover = 0;
  Inversion inversion = Inversion::None;
  double shift = 0;
  std::optional<FifthSystem> fifth = std::nullopt;

  bool needs_clover() const { return clover != 0 || inversion != Inversion::None; }
  bool is_number() const { return twist == 0 && flavour == 0 && !needs_clover() && !fifth; }
};

// A sum of terms of order 1 that is this close to zero has lost most of its digits.
inline constexpr double nearly_zero = 1e-12;

}  // namespace kdslash
