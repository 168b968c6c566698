#include "operators/site_model.hpp"

#include <algorithm>
#include <cmath>

#include "core/message.hpp"
#include "kdslash/error.hpp"

namespace kdslash {
namespace {

// A sum of terms of order 1 that is this close to zero has lost most of its digits.
constexpr double nearly_zero = 1e-12;

double finite(double value, const char* what) {
  if (!std::isfinite(value)) throw Error(concat(what, " is ", value, ", but must be finite"));
  return value;
}

std::vector<double> per_slice(const std::vector<double>& values, int ls, const char* what) {
  for (const double value : values) finite(value, what);
  if (std::ssize(values) == ls) return values;
  if (values.size() == 1) return std::vector(ls, values[0]);
  throw Error(concat(what, " has ", values.size(), " values, but needs 1, or ", ls, " to match ls"));
}

// In the real type of the kernels for `precision`.
Storage upload(const char* label, const std::vector<double>& numbers, Precision precision) {
  return with_precision(precision, [&]<Precision stored>() {
    using T = Scalar<stored>;
    const std::vector<T> host(numbers.begin(), numbers.end());
    Storage storage(uninitialised(label), host.size() * sizeof(T) / sizeof(Pack) + 1, 1);
    copy_to_device(reinterpret_cast<T*>(storage.data()), host.data(), host.size());
    return storage;
  });
}

void turn_round(std::vector<FifthStep<double>>& steps) {
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::reverse(steps.begin(), middle);
  std::reverse(middle, steps.end());
}

// `closure` is 1 / (1 - the product of one chirality's carries).
FifthSystem make_system(const std::vector<FifthStep<double>>& steps, double closure, int rising, Precision precision) {
  const int ls = static_cast<int>(steps.size()) / 2;
  std::vector<double> numbers;
  std::vector<double> closings(steps.size());
  for (int chirality = 0; chirality < 2; ++chirality) {
    double carried = closure;
    for (int i = 0; i < ls; ++i) {
      const auto& [carry, absorb, direct, emit] = steps[chirality * ls + i];
      numbers.insert(numbers.end(), {carry, absorb, direct / 2, emit / 2});
      closings[chirality * ls + (chirality == rising ? i : ls - 1 - i)] = emit / 2 * carried;
      carried *= carry;
    }
  }
  numbers.insert(numbers.end(), closings.begin(), closings.end());
  return {upload("kdslash::fifth::table", numbers, precision), rising,
          std::ranges::any_of(steps, [](const auto& step) { return step.carry != 0; })};
}

}  // namespace

Model4d Model4d::of(const Action& action) {
  return std::visit(
      [](const auto& p) {
        Model4d model;
        if constexpr (requires { p.mass; }) model.identity = 2 * finite(p.mass, "mass");
        if constexpr (requires { p.kappa; }) model.kappa = finite(p.kappa, "kappa");
        if constexpr (requires { p.csw; }) model.clover = model.kappa * finite(p.csw, "csw");
        if constexpr (requires { p.mu; }) model.twist = 2 * model.kappa * finite(p.mu, "mu");
        if constexpr (requires { p.epsilon; }) model.split = 2 * model.kappa * finite(p.epsilon, "epsilon");
        return model;
      },
      action);
}

std::optional<double> Model4d::shift() const {
  if (twist == 0 && split == 0) return std::nullopt;
  return twist * twist - split * split;
}

SiteTerm Model4d::term(const Product& product, Dagger dagger, const CloverField& field) const {
  double number = product.number * (product.left_k ? kappa : 1) * (product.right_k ? kappa : 1);
  if (product.a == 0 || number == 0) return {.identity = number};

  // A⁻¹ is A with the signs of twist and split reversed, divided by (C or identity)² + shift.
  SiteTerm term;
  if (product.a < 0 && clover) {
    if (!field.singular.empty()) throw Error(field.singular);
    term.shift = shift().value_or(0);
    term.inversion = field.inverses[0].is_allocated() ? Inversion::Stored
                     : shift()                        ? Inversion::SolveSquared
                                                      : Inversion::Solve;
    if (!shift()) {
      term.identity = number;
      return term;
    }
  } else if (product.a < 0) {
    const double determinant = identity * identity + shift().value_or(0);
    if (std::abs(determinant) <= nearly_zero * identity * identity) {
      throw Error(
          shift() ? "the site term is singular: 1 + (2 kappa mu)^2 - (2 kappa epsilon)^2 is zero; change mu or epsilon"
                  : "the site term is singular: mass is zero, but schur-sym and the solvers divide by it");
    }
    number /= determinant;
  }
  term.identity = clover ? 0 : number * identity;
  term.clover = clover ? number : 0;
  term.twist = number * product.a * (dagger == Dagger::Yes ? -twist : twist);
  term.flavour = -number * product.a * split;
  return term;
}

Model5d::Model5d(const Mobius& action)
    : mass(finite(action.mass, "mass")),
      b(per_slice(action.b5, action.ls, "b5")),
      c(per_slice(action.c5, action.ls, "c5")) {
  const double w = 4 + finite(action.m5, "m5");
  for (int s = 0; s < action.ls; ++s) {
    const double diagonal = 1 + b[s] * w;
    if (std::abs(diagonal) <= nearly_zero) {
      throw Error(concat("M5 is singular: 1 + b5 (4 + m5) is zero at s = ", s, "; change b5 or m5"));
    }
    kappa.push_back(1 / (2 * diagonal));
    k.push_back((1 - c[s] * w) / diagonal);
  }
}

SiteTerm Model5d::term(const Product& product, Dagger dagger, Precision precision) const {
  const int ls = static_cast<int>(b.size());
  std::vector<FifthStep<double>> steps;
  for (int chirality = 0; chirality < 2; ++chirality) {
    // T brings P+ from the slice below and P- from the slice above, with -mass across the wall.
    for (int i = 0; i < ls; ++i) {
      const int s = chirality == 0 ? i : ls - 1 - i;
      const double wall = i == 0 ? -mass : 1;
      const double left = product.number * (product.left_k ? kappa[s] : 1);
      const double right = product.right_k ? kappa[s] : 1;
      const double same = product.b ? b[s] : 1;
      const double shifted = product.a > 0 ? -k[s] : product.b ? c[s] : 0;
      const double carry = product.a < 0 ? k[s] * wall : 0;
      steps.push_back({.carry = carry,
                       .absorb = right,
                       .direct = left * same * right,
                       .emit = left * (same * carry + shifted * wall)});
    }
  }
  if (std::ranges::all_of(steps, [&](const auto& step) { return step.emit == 0 && step.direct == steps[0].direct; })) {
    return {.identity = steps[0].direct};
  }

  // The adjoint of a recurrence runs the other way, and absorbs where it emitted.
  if (dagger == Dagger::Yes) {
    turn_round(steps);
    for (auto& step : steps) std::swap(step.absorb, step.emit);
  }
  double cycle = 1;
  for (int i = 0; i < ls; ++i) cycle *= steps[i].carry;
  if (std::abs(1 - cycle) <= nearly_zero) {
    throw Error(
        "M5 is singular: 1 + mass k_0 k_1 ... is zero, with k_s = (1 - c5 (4 + m5)) / (1 + b5 (4 + m5)); change mass, "
        "m5, b5 or c5");
  }
  // A recurrence that grows would amplify its rounding errors, so it runs the other way, solved for the earlier state.
  const bool grows = std::abs(cycle) > 1;
  if (grows) {
    turn_round(steps);
    for (auto& step : steps) {
      const auto [carry, absorb, direct, emit] = step;
      step = {1 / carry, -absorb / carry, direct - emit * absorb / carry, emit / carry};
    }
  }
  const double closure = 1 / (1 - (grows ? 1 / cycle : cycle));
  return {.fifth = std::make_shared<FifthSystem>(
              make_system(steps, closure, grows != (dagger == Dagger::Yes) ? 1 : 0, precision))};
}

}  // namespace kdslash
