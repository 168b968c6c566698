// What the operator, halo and solver tests share: the cases to run, host copies of fields, and comparisons.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "check/expected.hpp"
#include "core/message.hpp"
#include "kdslash/error.hpp"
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

// Matches a callable that throws an Error whose text contains the regular expression.
inline auto refuses(const std::string& cause) { return testing::ThrowsMessage<Error>(testing::ContainsRegex(cause)); }

// ---- Cases ----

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

// ---- Fields ----

inline Lattice lattice_of_parts(const Extents& local, const Extents& grid, LatticeOptions options = {}) {
  options.grid = grid;
  return {MPI_COMM_WORLD, {local[0] * grid[0], local[1] * grid[1], local[2] * grid[2], local[3] * grid[3]}, options};
}

// All ranks in a row.
inline Extents grid_along(int axis) {
  Extents grid = {1, 1, 1, 1};
  grid.at(axis) = world_ranks();
  return grid;
}

inline std::vector<Coordinates> all_sites(const Extents& extents) {
  std::vector<Coordinates> sites(volume(extents));
  for (std::int64_t i = 0; i < std::ssize(sites); ++i) sites[i] = reference::site_coordinates(extents, i);
  return sites;
}

// The global coordinates of this rank's sites, in natural order.
inline std::vector<Coordinates> local_sites(const Lattice& lattice) {
  std::vector<Coordinates> sites(lattice.local_volume());
  for (std::int64_t i = 0; i < std::ssize(sites); ++i) sites[i] = lattice.global_coordinates(i);
  return sites;
}

// The whole lattice as [site, slice, spin, colour], on every rank.
inline Vector values_of(const FermionField& field) { return field.gather(all_sites(field.lattice().global())); }

inline Vector values_of(const Extents& extents, const reference::Field& field) {
  Vector values;
  for (const Coordinates& x : all_sites(extents)) {
    const Vector site = field(x);
    values.insert(values.end(), site.begin(), site.end());
  }
  return values;
}

inline reference::Field host_field(const FermionField& field) {
  return [extents = field.lattice().global(), values = values_of(field)](const Coordinates& x) {
    const std::int64_t size = std::ssize(values) / volume(extents);
    const auto first = values.begin() + reference::site_index(extents, x) * size;
    return Vector(first, first + size);
  };
}

inline reference::LinkField host_links(const GaugeField& gauge) {
  const Extents extents = gauge.lattice().global();
  const auto values = std::make_shared<const Vector>(gauge.gather(all_sites(extents)));
  return [extents, values](const Coordinates& x, int mu) {
    ColourMatrix link;
    std::copy_n(values->begin() + 9 * (4 * reference::site_index(extents, x) + mu), 9, link.elements.begin());
    return link;
  };
}

inline void assign(FermionField& field, const reference::Field& source) {
  const Lattice& lattice = field.lattice();
  const std::ptrdiff_t numbers = field.shape().numbers_per_slice();
  std::vector<Vector> slices(field.shape().slices);
  for (std::int64_t site = 0; site < lattice.local_volume(); ++site) {
    const Vector values = source(lattice.global_coordinates(site));
    for (int s = 0; s < field.shape().slices; ++s) {
      slices[s].insert(slices[s].end(), values.begin() + s * numbers, values.begin() + (s + 1) * numbers);
    }
  }
  for (int s = 0; s < field.shape().slices; ++s) field.write(s, 0, slices[s]);
}

inline void assign(GaugeField& gauge, const reference::LinkField& source) {
  Vector values;
  for (std::int64_t link = 0; link < 4 * gauge.lattice().local_volume(); ++link) {
    const ColourMatrix matrix = source(gauge.lattice().global_coordinates(link / 4), static_cast<int>(link % 4));
    values.insert(values.end(), matrix.elements.begin(), matrix.elements.end());
  }
  gauge.write(0, values);
}

inline GaugeField make_gauge(const Lattice& lattice, const reference::LinkField& source) {
  GaugeField gauge(lattice);
  assign(gauge, source);
  return gauge;
}

inline FermionField random_field(const Operator& dirac, std::uint64_t seed = field_seed, Sites sites = Sites::All) {
  FermionField field = dirac.make_field(sites);
  fill_random(field, seed);
  return field;
}

// The output starts as noise, so that a site left unwritten shows.
inline FermionField applied(const Operator& dirac, const FermionField& in, Variant variant, Sites sites = Sites::All) {
  FermionField out = random_field(dirac, field_seed + 100, sites);
  dirac.apply(out, in, variant.form, variant.dagger);
  return out;
}

// ---- Comparisons ----

// max|found - expected| / max|expected|; infinite for other sizes or values that are not finite.
template <class Number>
double relative_error(const std::vector<Number>& found, const std::vector<Number>& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (found.size() != expected.size()) return infinity;
  double difference = 0;
  double magnitude = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double square = std::norm(found[i] - expected[i]);
    if (!std::isfinite(square)) return infinity;
    difference = std::max(difference, square);
    magnitude = std::max(magnitude, std::norm(expected[i]));
  }
  return std::sqrt(difference / magnitude);
}

inline double relative_error(const FermionField& found, const FermionField& expected) {
  return relative_error(values_of(found), values_of(expected));
}

// Compares this rank's links.
inline double relative_error(const GaugeField& found, const reference::LinkField& expected) {
  const auto local_values = [](const GaugeField& gauge) {
    Vector values(gauge.lattice().local_volume() * GaugeField::numbers_per_site);
    gauge.read(0, values);
    return values;
  };
  return relative_error(local_values(found), local_values(make_gauge(found.lattice(), expected)));
}

inline void expect_gauge_covariance(const GaugeField& gauge, const Action& action,
                                    const OperatorOptions& options = {}) {
  const Lattice& lattice = gauge.lattice();
  const auto rotation = [links = host_links(random_gauge(lattice, gauge_seed + 1))](const Coordinates& x) {
    return links(x, 0);
  };
  const auto rotated_links = [&, links = host_links(gauge)](const Coordinates& x, int mu) {
    return rotation(x) * links(x, mu) * adjoint(rotation(reference::shifted(lattice.global(), x, {mu, 1})));
  };
  const Operator dirac = make_operator(gauge, action, options);
  const auto rotated = [&](const FermionField& field) {
    FermionField result = dirac.make_field();
    assign(result, [&, values = host_field(field)](const Coordinates& x) { return rotation(x) * values(x); });
    return result;
  };
  const Operator rotated_dirac = make_operator(make_gauge(lattice, rotated_links), action, options);
  const FermionField psi = random_field(dirac);
  for (const Variant variant : all_variants(action)) {
    EXPECT_LE(relative_error(applied(rotated_dirac, rotated(psi), variant), rotated(applied(dirac, psi, variant))),
              1e-12)
        << describe(dirac, variant);
  }
}

// Appends a site's clover term, whose elements are term(row, column), in the packed form of docs/operators.md.
inline void pack_clover(std::vector<double>& packed, const auto& term) {
  for (const int first : {0, 6}) {
    for (int i = first; i < first + 6; ++i) packed.push_back(term(i, i).real());
    for (int column = first; column < first + 6; ++column) {
      for (int row = column + 1; row < first + 6; ++row) {
        packed.insert(packed.end(), {term(row, column).real(), term(row, column).imag()});
      }
    }
  }
}

inline std::vector<double> packed_reference_clover(const GaugeField& gauge, const Clover& action,
                                                   const std::vector<Coordinates>& sites) {
  const reference::LinkField links = host_links(gauge);
  std::vector<double> packed;
  for (const Coordinates& x : sites)
    pack_clover(packed, reference::clover_term(gauge.lattice().global(), links, action.kappa, action.csw, x));
  return packed;
}

// The kernels' term on the whole lattice, from its action on one unit vector for each column.
inline std::vector<double> packed_clover(const GaugeField& gauge, const Clover& action) {
  const Operator dirac = make_operator(gauge, action, {.rhs = 12});
  FermionField units = dirac.make_field();
  Vector identity(144);
  for (int i = 0; i < 12; ++i) identity[13 * i] = 1;
  assign(units, [&](const Coordinates&) { return identity; });
  const Vector columns = values_of(applied(dirac, units, {Form::Site, Dagger::No}));
  std::vector<double> packed;
  for (std::size_t site = 0; site < columns.size(); site += 144)
    pack_clover(packed, [&](int row, int column) { return columns[site + 12 * column + row]; });
  return packed;
}

// The reference's results for some forms of one action. They serve any lattice with the same extents and grid.
class Agreement {
 public:
  Agreement(const GaugeField& gauge, const Action& action, const std::vector<Variant>& variants,
            const OperatorOptions& options = {})
      : variants_(variants), options_(options) {
    for (const auto [form, dagger] : variants) {
      expected_.emplace_back(gauge, application_of(action, form, dagger, options), field_seed, Coverage::Whole);
    }
  }

  void expect(const Operator& dirac) const {
    const FermionField in = random_field(dirac);
    const double bound = tolerance(dirac.options().precision, dirac.options().reconstruct);
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      EXPECT_LE(expected_[i].error(applied(dirac, in, variants_[i])), bound) << describe(dirac, variants_[i]);
    }
  }

  void expect(const GaugeField& gauge, const Action& action, std::span<const Storage> storages) const {
    OperatorOptions options = options_;
    for (const Storage storage : storages) {
      options.precision = storage.precision;
      options.reconstruct = storage.reconstruct;
      expect(make_operator(gauge, action, options));
    }
  }

 private:
  std::vector<Variant> variants_;
  OperatorOptions options_;
  std::vector<Expected> expected_;
};

// Compares every site with the reference, on random links.
inline void expect_agreement(const Lattice& lattice, const Action& action, const std::vector<Variant>& variants,
                             std::span<const Storage> storages, const OperatorOptions& options = {}) {
  const GaugeField gauge = random_gauge(lattice, gauge_seed);
  const Action linked = with_links(action, gauge);
  Agreement(gauge, linked, variants, options).expect(gauge, linked, storages);
}

}  // namespace kdslash::test
