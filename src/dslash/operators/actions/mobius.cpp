#include "operators/actions/mobius.hpp"

#include <algorithm>
#include <cmath>

#include "core/message.hpp"

namespace kdslash {
namespace {

using Number = std::complex<double>;
using Steps = std::vector<FifthStep<Number>>;

std::vector<Number> per_slice(const std::vector<Number>& values, int ls, const char* option) {
  if (std::ssize(values) == ls) return values;
  if (values.size() == 1) return std::vector(ls, values[0]);
  throw BadSetting(concat(option, " has ", values.size(), " values; give one, or ", ls, " to match `ls` ", ls));
}

struct Coefficients {
  std::vector<Number> b, c, kappa, k;
  double w;

  explicit Coefficients(const Mobius& action)
      : b(per_slice(action.b5, action.ls, "`b5`")),
        c(per_slice(action.c5, action.ls, "`c5`")),
        w(1 + 3 * action.anisotropy + action.m5) {
    for (int s = 0; s < action.ls; ++s) {
      const Number diagonal = 1.0 + b[s] * w;
      if (std::abs(diagonal) <= nearly_zero)
        throw Error(
            concat("M5 is singular: 1 + b5 (", w - action.m5, " + m5) is zero at s = ", s, "; change b5 or m5"));
      kappa.push_back(0.5 / diagonal);
      k.push_back((1.0 - c[s] * w) / diagonal);
    }
  }
};

void turn_round(Steps& steps) {
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::reverse(steps.begin(), middle);
  std::reverse(middle, steps.end());
}

// `closure` is 1 / (1 - the product of one chirality's carries).
FifthSystem make_system(Steps steps, Number closure, int rising, bool is_complex) {
  const int ls = static_cast<int>(steps.size()) / 2;
  std::vector<Number> closings(steps.size());
  for (int chirality = 0; chirality < 2; ++chirality) {
    Number carried = closure;
    for (int i = 0; i < ls; ++i) {
      FifthStep<Number>& step = steps[chirality * ls + i];
      step.direct /= 2;
      step.emit /= 2;
      closings[chirality * ls + (chirality == rising ? i : ls - 1 - i)] = step.emit * carried;
      carried *= step.carry;
    }
  }
  return {steps, closings, rising, std::ranges::any_of(steps, [](const auto& step) { return step.carry != 0.0; }),
          is_complex};
}

}  // namespace

// 2 kappa_s (1 - c_s W), with W = w - D / 2.
std::array<Number, 2> mobius_wall_source(const Mobius& action, int s) {
  const auto [b, c, kappa, k, w] = Coefficients(action);
  return {2.0 * kappa[s] * (1.0 - c[s] * w), kappa[s] * c[s]};
}

// S B⁻¹ = A B⁻¹ - D (K B A⁻¹ K) D needs no pass for B, and is better conditioned than S. It serves where B is far from
// singular: T is then no longer than 1, and each c is shorter than its b.
Factors mobius_factors(const Mobius& action, Recipe recipe, Dagger dagger) {
  if (recipe != Recipe::Iterated && recipe != Recipe::Right) return usual_factors(recipe, dagger);
  const auto [b, c, kappa, k, w] = Coefficients(action);
  const auto shorter = [](Number small, Number large) { return std::abs(small) < std::abs(large); };
  const bool has_b = std::ranges::any_of(c, [](Number value) { return value != 0.0; });
  if (!has_b || std::abs(action.mass) > 1 || !std::ranges::equal(c, b, shorter)) return usual_factors(recipe, dagger);
  if (recipe == Recipe::Right) return {.before = Product{.b = -1}};
  return {.after = {{.left_k = true, .b = 1, .a = -1, .right_k = true}, {.number = -1}},
          .diagonal = Product{.b = -1, .a = 1}};
}

SiteTerm mobius_term(const Mobius& action, const Product& product, Dagger dagger) {
  const auto [b, c, kappa, k, w] = Coefficients(action);
  const int ls = action.ls;
  const auto is_real = [](const Number& z) { return z.imag() == 0; };
  Steps steps;
  for (int chirality = 0; chirality < 2; ++chirality) {
    // T brings P+ from the slice below and P- from the slice above, with -mass across the wall.
    for (int i = 0; i < ls; ++i) {
      const int s = chirality == 0 ? i : ls - 1 - i;
      const double wall = i == 0 ? -action.mass : 1;
      const Number left = product.number * (product.left_k ? kappa[s] : 1);
      const Number right = (product.right_k ? kappa[s] : 1) / (product.b < 0 ? b[s] : 1);
      const Number same = product.b > 0 ? b[s] : 1;
      const Number shifted = product.a > 0 ? -k[s] : product.b > 0 ? c[s] : 0;
      const Number carry = wall * (product.a < 0 ? k[s] : product.b < 0 ? -c[s] / b[s] : 0);
      steps.push_back({.carry = carry,
                       .absorb = right,
                       .direct = left * same * right,
                       .emit = left * (same * carry + shifted * wall)});
    }
  }
  if (std::ranges::all_of(
          steps, [&](const auto& step) { return step.emit == 0.0 && step.direct == steps[0].direct.real(); })) {
    return {.identity = steps[0].direct.real()};
  }

  // The adjoint of a recurrence runs the other way, and absorbs where it emitted.
  if (dagger == Dagger::Yes) {
    turn_round(steps);
    for (auto& step : steps) step = {conj(step.carry), conj(step.emit), conj(step.direct), conj(step.absorb)};
  }
  Number cycle = 1;
  for (int i = 0; i < ls; ++i) cycle *= steps[i].carry;
  if (std::abs(1.0 - cycle) <= nearly_zero)
    throw Error(
        "M5 is singular: 1 + mass k_0 k_1 ... is zero, with k_s = (1 - c5 w) / (1 + b5 w) and w = 1 + 3 anisotropy + "
        "m5; change mass, m5, b5 or c5");
  // A recurrence that grows would amplify its rounding errors, so it runs the other way, solved for the earlier state.
  const bool grows = std::abs(cycle) > 1;
  if (grows) {
    turn_round(steps);
    for (auto& step : steps) {
      const auto [carry, absorb, direct, emit] = step;
      step = {1.0 / carry, -absorb / carry, direct - emit * absorb / carry, emit / carry};
    }
  }
  const Number closure = 1.0 / (1.0 - (grows ? 1.0 / cycle : cycle));
  return {.fifth = make_system(steps, closure, grows != (dagger == Dagger::Yes) ? 1 : 0,
                               !std::ranges::all_of(b, is_real) || !std::ranges::all_of(c, is_real))};
}

}  // namespace kdslash
