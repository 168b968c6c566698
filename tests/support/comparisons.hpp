// Comparisons with the reference, and of errors with their causes.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "kdslash/error.hpp"
#include "support/fields.hpp"

namespace kdslash::test {

// Matches a callable that throws an Error whose text contains the regular expression.
inline auto refuses(const std::string& cause) { return testing::ThrowsMessage<Error>(testing::ContainsRegex(cause)); }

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
