// The actions, storages and forms that tests run through, and their seeds.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "check/expected.hpp"
#include "core/message.hpp"
#include "kdslash/operator.hpp"
#include "reference/dirac.hpp"
#include "reference/paths.hpp"

namespace kdslash::test {

using reference::ColourMatrix;
using reference::Complex;
using reference::Vector;

// KDSLASH_TEST_SEED, which is 1 by default, gives every test other random fields.
inline const std::uint64_t gauge_seed = []() noexcept {
  const char* const given = std::getenv("KDSLASH_TEST_SEED");
  return 9 + 2 * (given != nullptr ? std::strtoull(given, nullptr, 10) : 1);
}();
inline const std::uint64_t field_seed = gauge_seed + 1;
inline constexpr std::array<bool, 4> all_axes = {true, true, true, true};
inline constexpr std::array precisions = {Precision::Double, Precision::Single, Precision::Half};
inline constexpr std::array daggers = {Dagger::No, Dagger::Yes};

inline int world_ranks() {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

struct Storage {
  Precision precision = Precision::Double;
  Reconstruct reconstruct = Reconstruct::Eighteen;
};

inline constexpr std::array<Storage, 9> all_storages = {{{Precision::Double, Reconstruct::Eighteen},
                                                         {Precision::Single, Reconstruct::Twelve},
                                                         {Precision::Half, Reconstruct::Eight},
                                                         {Precision::Double, Reconstruct::Twelve},
                                                         {Precision::Double, Reconstruct::Eight},
                                                         {Precision::Single, Reconstruct::Eighteen},
                                                         {Precision::Single, Reconstruct::Eight},
                                                         {Precision::Half, Reconstruct::Eighteen},
                                                         {Precision::Half, Reconstruct::Twelve}}};
// Each precision and each compression once.
inline constexpr std::span<const Storage> three_storages(all_storages.data(), 3);
inline constexpr std::span<const Storage> double_storage(all_storages.data(), 1);

// Coefficients that differ on every slice.
inline Mobius varying_mobius(int ls) {
  Mobius action = {.mass = 0.11, .m5 = -1.4, .ls = ls, .b5 = {}, .c5 = {}};
  for (int s = 0; s < ls; ++s) {
    action.b5.emplace_back(1.3 + 0.4 * std::sin(1 + s));
    action.c5.emplace_back(0.1 + 0.4 * std::cos(2 * s));
  }
  return action;
}

inline std::vector<Action> all_actions() {
  return {Wilson{.kappa = 0.12},
          Clover{.kappa = 0.12, .csw = 1.17},
          TwistedMass{.kappa = 0.12, .mu = 0.31},
          TwistedClover{.kappa = 0.12, .csw = 1.17, .mu = -0.31},
          NdegTwistedMass{.kappa = 0.12, .mu = 0.31, .epsilon = 0.19},
          NdegTwistedClover{.kappa = 0.12, .csw = 1.17, .mu = 0.31, .epsilon = 0.43},
          DomainWall{.mass = 0.11, .m5 = -1.4, .ls = 4},
          varying_mobius(3),
          Staggered{.mass = 0.21},
          ImprovedStaggered{.mass = 0.21},
          Covdev{.direction = 7}};
}

inline Mobius complex_mobius(int ls) {
  Mobius action = varying_mobius(ls);
  for (int s = 0; s < ls; ++s) {
    action.b5[s].imag(0.3 * std::cos(3 * s));
    action.c5[s].imag(-0.15);
  }
  return action;
}

// Between them, these have every parameter that all_actions leaves at its default.
inline std::vector<Action> production_actions() {
  Mobius mobius = complex_mobius(3);
  mobius.anisotropy = 0.9;
  return {Wilson{.kappa = 0.12, .anisotropy = 0.4},
          Clover{.kappa = 0.12, .csw = 0.37, .anisotropy = 0.4, .csw_time = 1.07},
          NdegTwistedClover{.csw = 0, .anisotropy = 1.3, .csw_time = 1.2},
          DomainWall{.m5 = -1.2, .ls = 4, .anisotropy = 0.5},
          mobius,
          Staggered{},
          Asqtad{.tadpole = 0.87},
          Hisq{.naik_epsilon = -0.23},
          Covdev{.direction = 5}};
}

template <class Predicate>
std::vector<Action> actions_where(Predicate predicate) {
  std::vector<Action> actions = all_actions();
  std::erase_if(actions, [&](const Action& action) { return !predicate(action); });
  return actions;
}

inline bool is_improved(const Action& action) {
  return std::holds_alternative<ImprovedStaggered>(action) || std::holds_alternative<Asqtad>(action) ||
         std::holds_alternative<Hisq>(action);
}

inline std::string identifier(std::string_view text) {
  std::string result(text);
  std::ranges::replace(result, '-', '_');
  return result;
}

// A suite with one test an operator.
using ActionTest = testing::TestWithParam<Action>;
inline std::string action_label(const testing::TestParamInfo<Action>& info) { return identifier(name(info.param)); }

// Local extents that a host cuts into even cells at any vector width, and into odd ones.
inline std::array<Extents, 2> even_and_odd_cells(const Action& action) {
  if (is_improved(action)) return {{{8, 8, 8, 8}, {6, 4, 6, 6}}};
  if (std::holds_alternative<Staggered>(action)) return {{{8, 8, 8, 8}, {6, 6, 2, 10}}};
  return {{{4, 4, 4, 4}, {6, 2, 2, 6}}};
}

// Hands the device's asqtad links to the reference too, which spares it their cost on every application.
inline Action with_links(Action action, const GaugeField& gauge) {
  if (auto* improved = std::get_if<ImprovedStaggered>(&action)) {
    const StaggeredLinks links = staggered_links(gauge, Asqtad{});
    improved->fat_links = links.fat_links;
    improved->long_links = links.long_links;
  }
  return action;
}

struct Variant {
  Form form;
  Dagger dagger;
};

inline std::vector<Variant> all_variants(const Action& action) {
  std::vector<Variant> variants;
  for (const Form form : {Form::Hop, Form::Full, Form::Schur, Form::SchurSym, Form::Dslash4pre, Form::Dslash5,
                          Form::M5inv, Form::Site, Form::SiteInverse}) {
    for (const Dagger dagger : daggers) {
      if (has_form(action, form)) variants.push_back({form, dagger});
    }
  }
  return variants;
}

// Between them, these take both parities, both daggers, and a site term before and after the hop.
inline std::vector<Variant> two_variants(const Action& action) {
  return {{Form::Full, Dagger::No}, {has_form(action, Form::SchurSym) ? Form::SchurSym : Form::Hop, Dagger::Yes}};
}

inline std::string describe(const Operator& dirac, Variant variant) {
  const Lattice& lattice = dirac.lattice();
  std::string axes;
  for (int axis = 0; axis < 4; ++axis) axes += lattice.partitioned(axis) ? "xyzt"[axis] : '-';
  return concat(name(dirac.action()), ' ', name(variant.form), variant.dagger == Dagger::Yes ? " dagger, " : ", ",
                name(dirac.options().precision), ' ', static_cast<int>(dirac.options().reconstruct), ", lattice ",
                to_string(lattice.global()), ", grid ", to_string(lattice.grid()), ", halos ", axes);
}

}  // namespace kdslash::test
