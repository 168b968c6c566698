// What can be said of an action without a lattice.
#include <algorithm>

#include "core/misuse.hpp"
#include "operators/actions/clover.hpp"
#include "operators/actions/covdev.hpp"
#include "operators/actions/domain_wall.hpp"
#include "operators/actions/mobius.hpp"
#include "operators/actions/staggered.hpp"
#include "operators/actions/twisted_clover.hpp"
#include "operators/actions/twisted_mass.hpp"
#include "operators/actions/wilson.hpp"

namespace kdslash {

namespace {

template <class Kind>
std::string_view name_of(const Kind& /*kind*/) {
  return Kind::name;
}

template <class... Kinds>
std::vector<Action> alternatives(const std::variant<Kinds...>& /*any*/) {
  return {Kinds{}...};
}

}  // namespace

std::string_view name(const Action& action) {
  return std::visit([](const auto& kind) { return name_of(kind); }, action);
}

std::vector<Action> named_actions() {
  std::vector<Action> actions = alternatives(Action());
  for (const Improvement improvement : {Improvement::Asqtad, Improvement::Hisq})
    actions.emplace_back(ImprovedStaggered{.improvement = improvement});
  return actions;
}

std::string_view name(Form form) {
  constexpr std::array names = {"hop",     "full",  "schur", "schur-sym",   "dslash4pre",
                                "dslash5", "m5inv", "site",  "site-inverse"};
  return names.at(static_cast<std::size_t>(checked(form, Form::SiteInverse, "Form")));
}

Parameters parameters(Action& action) {
  return std::visit([](auto& kind) { return parameters_of(kind); }, action);
}

Action with_mass(Action action, double mass) {
  for (const Parameter& parameter : parameters(action)) {
    if (parameter.name == "mass") *std::get<double*>(parameter.value) = mass;
  }
  return action;
}

Description describe(const Action& action) {
  return std::visit([](const auto& kind) { return description_of(kind); }, action);
}

// With the dagger, each product stands for its adjoint and D for D†. K commutes with D,
// which lets it join the term after the hop either way.
Factors usual_factors(Form form, Dagger dagger) {
  const Product one;
  const Product a = {.a = 1};
  const Product inverse = {.a = -1};
  const Product b = {.b = 1};
  const bool forward = dagger == Dagger::No;
  const std::optional<Product> before = forward ? std::optional(b) : std::nullopt;
  const Product middle = {.left_k = !forward, .b = 1, .a = -1, .right_k = forward};
  const Product last = {.number = -1, .left_k = true, .b = forward ? 0 : 1};
  if (form == solver_form::k_times_hop) return {.before = before, .after = {{.left_k = true, .b = last.b}}};
  if (form == solver_form::variable) return {};
  switch (standard_form(form)) {
    case Form::Hop:
      return {.before = before, .after = {forward ? one : b}};
    case Form::Full:
      return {.before = before, .after = {last}, .diagonal = a};
    case Form::Schur:
      return {.before = before, .after = {middle, last}, .diagonal = a};
    case Form::SchurSym:
      return {.before = forward ? b : inverse,
              .after = {middle, forward ? Product{.number = -1, .a = -1, .right_k = true} : last},
              .diagonal = one};
    case Form::Dslash4pre:
      return {.before = b};
    case Form::Dslash5:
    case Form::Site:
      return {.before = a};
    default:
      return {.before = inverse};
  }
}

bool has_form(const Action& action, Form form) { return std::ranges::count(describe(action).forms.offered, form) > 0; }

bool takes_sources(const Action& action) { return describe(action).slices.kind == Slices::Kind::Sources; }

FieldShape field_shape(const Action& action, int rhs) {
  if (rhs < 1 || rhs > max_slices) throw BadSetting(concat("--rhs is ", rhs, ", but must be from 1 to ", max_slices));
  if (rhs > 1 && !takes_sources(action))
    throw BadSetting(concat("--rhs is ", rhs, ", but ", name(action), " takes one source at a time"));
  Action copy = action;
  for (const auto& [label, help, value, least, most, positive] : parameters(copy)) {
    const auto* number = std::get_if<int*>(&value);
    if (number == nullptr || (**number >= least && **number <= most)) continue;
    throw BadSetting(concat("--", label, " is ", **number, ", but must be from ", least, " to ", most));
  }
  const Description description = describe(action);
  return {.spins = description.stencil.spins, .slices = rhs * description.slices.count};
}

double tolerance(Precision precision, Reconstruct reconstruct) {
  checked(precision, Precision::Half, "Precision");
  if (reconstruct != Reconstruct::Eighteen && reconstruct != Reconstruct::Twelve && reconstruct != Reconstruct::Eight) {
    throw BadSetting(concat("--reconstruct is ", static_cast<int>(reconstruct), ", but must be 18, 12 or 8"));
  }
  constexpr std::array exact_links = {1e-12, 1e-5, 1e-3};
  constexpr std::array eight_reals = {1e-9, 1e-3, 3e-2};
  return (reconstruct == Reconstruct::Eight ? eight_reals : exact_links).at(static_cast<std::size_t>(precision));
}

}  // namespace kdslash
