// Pion correlators against those that other codes have published. docs/validation.md has the recipes and sources.
#include <fstream>
#include <nlohmann/json.hpp>

#include "kdslash/io.hpp"
#include "kdslash/solver.hpp"
#include "reference/hops.hpp"
#include "residual.hpp"
#include "test_data.hpp"

namespace kdslash::test {
namespace {

using reference::add_to;
using reference::Connection;
using reference::Field;
using Correlator = std::vector<double>;
// The 4D source of one spin and colour.
using Source = std::function<Field(int component)>;

Field profile(int component, const std::function<double(const Coordinates&)>& weight) {
  return [=](const Coordinates& x) {
    Vector values(12);
    values[component] = weight(x);
    return values;
  };
}

Field point_source(int component) {
  return profile(component, [](const Coordinates& x) { return x == Coordinates{} ? 1 : 0; });
}

// exp(-r² / 1.5²) on the first time slice.
Source gaussian_source(const Extents& extents) {
  return [=](int component) {
    return profile(component, [=](const Coordinates& x) {
      double square = 0;
      for (int axis = 0; axis < 3; ++axis) square += std::pow(std::min(x.at(axis), extents.at(axis) - x.at(axis)), 2);
      return x[3] == 0 ? std::exp(-square / (1.5 * 1.5)) : 0;
    });
  };
}

Connection connection_of(const GaugeField& gauge) {
  return {gauge.lattice().global(), TimeBoundary::Antiperiodic, host_links(gauge)};
}

// (1 + 0.2 Laplacian)^5 on a point source, with the covariant Laplacian of space.
Source shell_source(const GaugeField& gauge, const Coordinates& at) {
  return [connection = connection_of(gauge), at](int component) {
    Field field = profile(component, [at](const Coordinates& x) { return x == at ? 1 : 0; });
    for (int step = 0; step < 5; ++step) {
      field = reference::memoised<Vector>(connection.extents, [connection, field](const Coordinates& x) {
        Vector sum(12);
        add_to(sum, 1 - 6 * 0.2, field(x));
        for (int axis = 0; axis < 3; ++axis) {
          for (const int length : {1, -1}) add_to(sum, 0.2, connection.apply_link(field, x, {axis, length}));
        }
        return sum;
      });
    }
    return field;
  };
}

// Slice s is 2 kappa_s (1 - c_s W) of the chirality that its wall holds, where W = 4 + m5 - D / 2.
Field wall_source(const Connection& connection, const Mobius& action, const Field& eta) {
  return [=](const Coordinates& x) {
    const double w = 4 + action.m5;
    Vector slices;
    for (int s = 0; s < action.ls; ++s) {
      const Field chiral = [&](const Coordinates& y) {
        Vector values = eta(y);
        if (s != 0) std::fill_n(values.begin(), 6, 0);
        if (s != action.ls - 1) std::fill_n(values.begin() + 6, 6, 0);
        return values;
      };
      const Complex b = action.b5[s];
      const Complex c = action.c5[s];
      const Complex two_kappa = 1.0 / (1.0 + b * w);
      Vector slice(12);
      add_to(slice, two_kappa * (1.0 - c * w), chiral(x));
      add_to(slice, two_kappa * c / 2.0, reference::wilson_hop(connection, Dagger::No, chiral)(x));
      slices.insert(slices.end(), slice.begin(), slice.end());
    }
    return slices;
  };
}

// The sink takes P+ of the last slice and P- of the first, which for one slice is all of it.
Correlator solve_correlator(const GaugeField& gauge, const Action& action, TimeBoundary boundary, const Source& source,
                            int axis = 3) {
  const Solver solver(gauge, action, {.time_boundary = boundary}, {.tolerance = 1e-9});
  const Extents& extents = gauge.lattice().global();
  const auto* mobius = std::get_if<Mobius>(&action);
  FermionField b = solver.make_field();
  FermionField solution = solver.make_field();
  Correlator correlator(extents.at(axis));
  for (int component = 0; component < 12; ++component) {
    assign(b, mobius != nullptr ? wall_source(connection_of(gauge), *mobius, source(component)) : source(component));
    EXPECT_TRUE(solver.solve(solution, b).converged);
    const Field values = host_field(solution);
    for (const Coordinates& x : all_sites(extents)) {
      const Vector site = values(x);
      for (int i = 0; i < 6; ++i)
        correlator[x.at(axis)] += std::norm(site[site.size() - 12 + i]) + std::norm(site[6 + i]);
    }
  }
  return correlator;
}

double worst_ratio_error(const Correlator& found, double factor, const Correlator& expected) {
  Correlator ratios = found;
  for (std::size_t n = 0; n < found.size(); ++n) ratios[n] *= factor / expected.at(n);
  return relative_error(ratios, Correlator(expected.size(), 1));
}

// Each test bears the id of its entry in published.json.
class Published : public testing::Test {
 protected:
  void SetUp() override { skip_without_data("gauge"); }

  static nlohmann::json entry() {
    const std::string id = testing::UnitTest::GetInstance()->current_test_info()->name();
    for (const auto& candidate : nlohmann::json::parse(std::ifstream(data_folder("gauge") / "published.json"))) {
      if (candidate.at("id") == id) return candidate;
    }
    throw Error("published.json has no entry " + id);
  }

  static GaugeField read(const Extents& extents) {
    return read_gauge({MPI_COMM_WORLD, extents}, data_folder("gauge") / entry().at("gauge_file").get<std::string>());
  }

  // The published operator is ours divided by `scale`.
  static void expect_published(const Correlator& found, double scale, double bound) {
    const double factor = scale * scale * entry().at("normalisation").get<double>();
    const double error = worst_ratio_error(found, factor, entry().at("published").get<Correlator>());
    RecordProperty("relative_difference", concat(error));
    EXPECT_LE(error, bound);
  }

  static Correlator shell_pion(const Action& action) {
    return pion_correlators(read({4, 4, 4, 8}), action, {.source = {.kind = SourceKind::Shell}}).front().correlator;
  }

  static OperatorOptions periodic() { return {.time_boundary = TimeBoundary::Periodic}; }
};

TEST_F(Published, wilson_cl2qcd) {
  const auto pion = pion_correlator(read({4, 4, 4, 4}), Wilson{.kappa = 0.15}, 2, periodic(), {.tolerance = 1e-12});
  expect_published(pion.correlator, 2 * 0.15, 1e-8);
}

TEST_F(Published, twisted_cl2qcd) {
  const auto pion =
      pion_correlator(read({4, 4, 4, 4}), TwistedMass{.kappa = 0.15, .mu = -4}, 3, periodic(), {.tolerance = 1e-12});
  expect_published(pion.correlator, 2 * 0.15, 1e-8);
}

TEST_F(Published, wilson_chroma) {
  expect_published(pion_correlator(read({4, 4, 4, 8}), Wilson{.kappa = 0.11}).correlator, 2 * 0.11, 3e-6);
}

TEST_F(Published, asqtad_milc) {
  const auto pion = pion_correlator(read({4, 4, 4, 8}), ImprovedStaggered{.mass = 0.05}, 3, periodic());
  expect_published(pion.correlator, 1, 3e-6);
}

TEST_F(Published, clover_milc) {
  const Extents extents = {4, 4, 4, 4};
  const Clover action = {.kappa = 0.1, .csw = 1.2};
  expect_published(solve_correlator(read(extents), action, TimeBoundary::Periodic, gaussian_source(extents)), 2 * 0.1,
                   3e-6);
}

TEST_F(Published, twisted_chroma) {
  expect_published(shell_pion(TwistedMass{.kappa = 0.205, .mu = 0.01}), 2 * 0.205, 2e-6);
}

TEST_F(Published, moebius_chroma) {
  const std::vector<double> b5 = {1.4577251620, 1.0100001665, 0.7252212529, 0.6199330257};
  const Mobius action = {.mass = 0.06,
                         .m5 = -1.4,
                         .ls = 4,
                         .b5 = {b5.begin(), b5.end()},
                         .c5 = {b5[0] - 1, b5[1] - 1, b5[2] - 1, b5[3] - 1}};
  expect_published(shell_pion(action), 1, 2e-6);
}

TEST_F(Published, shamir_chroma) {
  expect_published(shell_pion(DomainWall{.mass = 0.4, .m5 = -1.2, .ls = 4, .anisotropy = 1.2 / 2.464}), 1, 2e-6);
}

// The sign turns Chroma's staggered phases into ours.
TEST_F(Published, asqtad_chroma) {
  const GaugeField gauge = read({4, 4, 4, 8});
  const Solver solver(gauge, Asqtad{.mass = 0.1, .tadpole = 0.95}, {.rhs = 3});
  FermionField b = solver.make_field();
  FermionField solution = solver.make_field();
  fill_source(b, gauge, {.kind = SourceKind::Shell}, 0);
  assign(b, [shell = host_field(b)](const Coordinates& x) {
    const int space = x[0] + x[1] + x[2];
    return std::pow(-1.0, x[3] * space + space + x[3]) * ColourMatrix::identity() * shell(x);
  });
  ASSERT_TRUE(solver.solve(solution, b).converged);
  const Vector values = values_of(solution);
  Correlator correlator(8);
  for (std::size_t i = 0; i < values.size(); ++i) correlator[8 * i / values.size()] += std::norm(values[i]);
  expect_published(correlator, 1, 2e-6);
}

class Pion : public testing::Test {
 protected:
  GaugeField gauge = random_gauge({MPI_COMM_WORLD, {2, 4, 2, 4}}, gauge_seed);
};

TEST_F(Pion, SumsThePointPropagatorOverSlicesOfAnyAxis) {
  for (int axis = 0; axis < 4; ++axis) {
    const Correlator expected = solve_correlator(gauge, Clover{}, TimeBoundary::Antiperiodic, point_source, axis);
    EXPECT_LE(worst_ratio_error(pion_correlator(gauge, Clover{}, axis).correlator, 1, expected), 1e-7) << axis;
  }
}

TEST_F(Pion, UsesThePhysicalPropagatorOfFiveDimensionalOperators) {
  const Mobius shamir = {.ls = 2, .b5 = {1, 1}, .c5 = {0, 0}};
  for (const auto& [action, mobius] :
       {std::pair<Action, Mobius>{varying_mobius(3), varying_mobius(3)}, {DomainWall{.ls = 2}, shamir}}) {
    const Correlator expected = solve_correlator(gauge, mobius, TimeBoundary::Antiperiodic, point_source);
    EXPECT_LE(worst_ratio_error(pion_correlator(gauge, action).correlator, 1, expected), 1e-6) << name(action);
  }
}

TEST_F(Pion, StartsOnTheSliceOfAnySource) {
  const Coordinates at = {1, 3, 0, 2};
  for (const int axis : {1, 3}) {
    const Source wall = [&](int component) {
      return profile(component, [&](const Coordinates& x) { return x.at(axis) == at.at(axis) ? 1 : 0; });
    };
    for (const auto& [kind, source] :
         {std::pair(SourceKind::Wall, wall), {SourceKind::Shell, shell_source(gauge, at)}}) {
      Correlator expected = solve_correlator(gauge, Wilson{}, TimeBoundary::Antiperiodic, source, axis);
      std::rotate(expected.begin(), expected.begin() + at.at(axis), expected.end());
      const PionResult pion = pion_correlators(gauge, Wilson{}, {.axis = axis, .source = {kind, at}}).front();
      EXPECT_LE(worst_ratio_error(pion.correlator, 1, expected), 1e-7) << axis;
      EXPECT_THAT(pion.unresolved_slices, testing::IsEmpty());
    }
  }
  EXPECT_THAT([&] { return pion_correlators(gauge, Wilson{}, {.source = {.at = {0, 0, 2, 0}}}); }, refuses("z = 2"));
}

// Without its phases, the operator that makes the 5D source would give another correlator.
TEST_F(Pion, OfZmobiusWithPhasesIsThatOfLinksWhichHoldThem) {
  const GaugeField smeared = stout_smeared(gauge, {.rho = 0.1, .steps = 1});
  const GaugeField turned = make_gauge(gauge.lattice(), [links = host_links(smeared)](const Coordinates& x, int mu) {
    return (mu == 1 && x[1] == 3 ? Complex(0, 1) : 1) * links(x, mu);
  });
  const OperatorOptions options = {.reconstruct = Reconstruct::Twelve, .boundary_phase = {0, 0.5}, .stout = {0.1, 1}};
  const Correlator expected = solve_correlator(turned, complex_mobius(2), TimeBoundary::Antiperiodic, point_source);
  EXPECT_LE(worst_ratio_error(pion_correlator(gauge, complex_mobius(2), 3, options).correlator, 1, expected), 1e-6);
}

TEST_F(Pion, GivesNoCorrelatorIfASolveFails) {
  const PionResult pion = pion_correlator(gauge, Wilson{}, 3, {}, {.max_iterations = 1});
  EXPECT_FALSE(pion.solves.converged);
  EXPECT_THAT(pion.correlator, testing::IsEmpty());
}

TEST_F(Pion, RefusesDoubletsAndAxesThatDoNotExist) {
  EXPECT_THAT([&] { return pion_correlator(gauge, NdegTwistedMass{}); }, refuses("doublet|ndeg"));
  EXPECT_THAT([&] { return pion_correlator(gauge, Wilson{}, 4); }, refuses("axis"));
}

}  // namespace
}  // namespace kdslash::test
