// The far slices of a heavy quark's correlator, against a series that is accurate at any size.
#include "kdslash/solver.hpp"

#include "residual.hpp"

namespace kdslash::test {
namespace {

// x = b / d + (1 - M / d) x, iterated. Where M is close to d, each step adds one more power of the hop, site by site.
FermionField by_series(const Operator& dirac, const FermionField& b, double diagonal) {
  FermionField x = dirac.make_field();
  FermionField step = dirac.make_field();
  for (int order = 0; order < 150; ++order) {
    dirac.apply(step, x, Form::Full);
    axpby(1 / diagonal, b, -1 / diagonal, step);
    axpby(1, step, 1, x);
  }
  return x;
}

struct Heavy {
  Action action;
  double diagonal;
  int axis;
  Precision sloppy;
};

std::vector<double> series_correlator(const GaugeField& gauge, const Heavy& heavy) {
  const Operator dirac = make_operator(gauge, heavy.action);
  const Extents& extents = gauge.lattice().global();
  FermionField b = dirac.make_field();
  const int numbers = b.shape().numbers_per_slice();
  const int ls = b.shape().slices;
  std::vector<double> correlator(extents.at(heavy.axis));
  for (int component = 0; component < numbers; ++component) {
    // With c5 = 0 the source of a 5D operator is 2 kappa on the wall, and here b5 = 1.
    const double weight = ls > 1 ? 1 / (5 + std::get<DomainWall>(heavy.action).m5) : 1;
    assign(b, [&](const Coordinates& x) {
      Vector site(static_cast<std::size_t>(ls) * numbers);
      if (x == Coordinates{}) site[(component < 6 ? 0 : ls - 1) * numbers + component] = weight;
      return site;
    });
    const reference::Field solution = host_field(by_series(dirac, b, heavy.diagonal));
    for (const Coordinates& x : all_sites(extents)) {
      const Vector site = solution(x);
      for (int i = 0; i < numbers; ++i)
        correlator[x.at(heavy.axis)] += std::norm(site[(i < 6 ? ls - 1 : 0) * numbers + i]);
    }
  }
  return correlator;
}

TEST(HeavyPion, IsRightOnEverySliceDownToAHundredOrdersOfMagnitude) {
  using enum Precision;
  const std::vector<Heavy> cases = {
      {Wilson{.kappa = 0.002}, 1, 0, Half},          {Clover{.kappa = 0.002, .csw = 2}, 1, 3, Single},
      {TwistedMass{.kappa = 0.002}, 1, 1, Half},     {TwistedClover{.kappa = 0.002}, 1, 2, Double},
      {Staggered{.mass = 100}, 200, 2, Half},        {ImprovedStaggered{.mass = 1e6}, 2e6, 1, Single},
      {DomainWall{.m5 = 200, .ls = 2}, 1, 3, Single}};
  const WarningHandler before = set_warning_handler([](const std::string& /*text*/) {});
  for (const Heavy& heavy : cases) {
    SCOPED_TRACE(name(heavy.action));
    Extents extents = is_improved(heavy.action) ? Extents{4, 4, 4, 4} : Extents{2, 2, 2, 2};
    extents.at(heavy.axis) = 48;
    const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, extents}, gauge_seed);
    const std::vector<double> expected = series_correlator(gauge, heavy);
    const PionResult pion = pion_correlator(gauge, heavy.action, heavy.axis, {}, {.sloppy = heavy.sloppy});
    EXPECT_TRUE(alone(pion.solves).converged);
    ASSERT_EQ(pion.correlator.size(), expected.size()) << name(heavy.action);
    EXPECT_LT(expected[24], 1e-100 * expected[0]) << name(heavy.action);
    EXPECT_THAT(pion.unresolved_slices, testing::IsEmpty()) << name(heavy.action);
    for (int t = 0; t < 48; ++t)
      EXPECT_NEAR(pion.correlator[t] / expected[t], 1, 1e-6) << name(heavy.action) << ' ' << t;
  }
  set_warning_handler(before);
}

// Free antiperiodic staggered fermions vanish exactly on the middle slice, so all that is computed there is rounding.
TEST(PionSlices, NamesASliceThatIsOnlyRounding) {
  const PionResult pion = pion_correlator(GaugeField({MPI_COMM_WORLD, {4, 4, 4, 16}}), Staggered{.mass = 0.3});
  EXPECT_TRUE(pion.correlator.at(8) == 0 || pion.unresolved_slices == std::vector{8}) << pion.correlator.at(8);
  EXPECT_THAT(pion.unresolved_slices, testing::Each(8));
}

TEST(PionSlices, NamesTheSlicesThatALooseToleranceLeaves) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {2, 2, 2, 16}}, gauge_seed);
  const PionResult loose = pion_correlator(gauge, Wilson{.kappa = 0.1}, 3, {}, {.tolerance = 1e-3});
  const PionResult tight = pion_correlator(gauge, Wilson{.kappa = 0.1});
  EXPECT_THAT(loose.unresolved_slices, testing::Not(testing::IsEmpty()));
  for (int t = 0; t < 16; ++t) {
    if (std::abs(loose.correlator[t] / tight.correlator[t] - 1) < 1e-6) continue;
    EXPECT_THAT(loose.unresolved_slices, testing::Contains(t));
  }
}

}  // namespace
}  // namespace kdslash::test
