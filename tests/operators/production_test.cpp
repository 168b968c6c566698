// HISQ, tadpoles, smearing, anisotropy, boundary phases and zMöbius.
#include "kdslash/plan.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

using reference::LinkField;

constexpr std::array<double, 4> phases = {0.2, -0.7, 1, 2.45};
constexpr StoutSmearing spatial = {.rho = 0.22, .steps = 2, .axes = {true, true, true, false}};

// Each form that differs in its kernels or their tables.
std::vector<Variant> variants_of(const Action& action) {
  return std::holds_alternative<Mobius>(action) ? all_variants(action) : two_variants(action);
}

class Production : public ActionTest {
 protected:
  // On even and odd cells, and with some, all or no faces in the halo.
  static void expect_everywhere(const OperatorOptions& options) {
    const auto [even, odd] = even_and_odd_cells(GetParam());
    for (const Extents& local : {even, odd}) {
      const GaugeField gauge = random_gauge(lattice_of_parts(local, grid_along(2)), gauge_seed);
      const Agreement agreement(gauge, GetParam(), variants_of(GetParam()), options);
      agreement.expect(gauge, GetParam(), local == odd ? all_storages : three_storages);
      for (const std::array<bool, 4>& partition : {all_axes, {true, false, false, false}}) {
        const Lattice split = lattice_of_parts(local, grid_along(2), {.partition = partition});
        agreement.expect(random_gauge(split, gauge_seed), GetParam(), three_storages);
      }
    }
  }
};

TEST_P(Production, AgreesInEveryStorageWithAndWithoutHalos) { expect_everywhere({}); }

TEST_P(Production, AgreesWithPhasesAndSmearing) { expect_everywhere({.boundary_phase = phases, .stout = spatial}); }

TEST_P(Production, AgreesWithPhasesInTemporalGaugeOrOnSeveralSources) {
  const GaugeField gauge = random_gauge(lattice_of_parts({4, 4, 4, 4}, grid_along(3)), gauge_seed);
  const OperatorOptions options = {.rhs = takes_sources(GetParam()) ? 5 : 1,
                                   .temporal_gauge = takes_temporal_gauge(GetParam()),
                                   .boundary_phase = phases};
  Agreement(gauge, GetParam(), two_variants(GetParam()), options).expect(gauge, GetParam(), three_storages);
}

TEST_P(Production, IsGaugeCovariant) {
  const GaugeField gauge = random_gauge(lattice_of_parts({4, 4, 4, 4}, grid_along(0)), gauge_seed);
  expect_gauge_covariance(gauge, GetParam(), {.boundary_phase = phases, .stout = {.rho = 0.1, .steps = 3}});
}

INSTANTIATE_TEST_SUITE_P(Kernels, Production, testing::ValuesIn(production_actions()), action_label);

TEST(Zmobius, AgreesAtAnyFifthExtentAndWhereItsRecurrenceGrows) {
  const Lattice lattice = lattice_of_parts({2, 2, 2, 2}, grid_along(3));
  for (const int ls : {2, 12, 64})
    expect_agreement(lattice, complex_mobius(ls), two_variants(Mobius{}), three_storages);
  const Mobius growing = {.mass = 0.8, .m5 = -4.6, .ls = 12, .b5 = {{1, 0.1}}, .c5 = {0}};
  expect_agreement(lattice, growing, all_variants(growing), three_storages);
}

TEST(BoundaryPhase, OfPiInTimeIsTheOtherBoundary) {
  const GaugeField gauge = random_gauge(lattice_of_parts({4, 4, 4, 4}, grid_along(3)), gauge_seed);
  const Operator turned = make_operator(gauge, Wilson{}, {.boundary_phase = {2, 0, -4, 1}});
  const Operator periodic = make_operator(gauge, Wilson{}, {.time_boundary = TimeBoundary::Periodic});
  const Variant hop = {Form::Hop, Dagger::No};
  EXPECT_EQ(relative_error(applied(turned, random_field(turned), hop), applied(periodic, random_field(turned), hop)),
            0);
}

class Smearing : public testing::Test {
 protected:
  Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid_along(1), {.partition = {true, false, false, true}});
  GaugeField gauge = random_gauge(lattice, gauge_seed);
  LinkField haar = host_links(gauge);
};

TEST_F(Smearing, UnitLinksStayExactlyUnit) {
  const auto unit = [](const Coordinates&, int) { return ColourMatrix::identity(); };
  EXPECT_EQ(relative_error(stout_smeared(GaugeField(lattice), {.rho = 0.15, .steps = 4}), unit), 0);
  const StaggeredLinks hisq = staggered_links(GaugeField(lattice), Hisq{});
  EXPECT_LE(relative_error(hisq.fat_links, [&](const Coordinates& x, int mu) { return 9.0 / 8 * unit(x, mu); }), 1e-15);
}

TEST_F(Smearing, StoutIsAccurateFromTinyToLargeExponents) {
  for (const double rho : {1e-300, 1e-9, 1e-3, 0.125, -0.3, 20.0}) {
    const StoutSmearing smearing = {.rho = rho, .steps = 1};
    const GaugeField smeared = stout_smeared(gauge, smearing);
    EXPECT_LE(relative_error(smeared, reference::stout(lattice.global(), haar, smearing)),
              1e-14 * (1 + std::abs(rho) * 5))
        << rho;
  }
  const GaugeObservables smooth = measure(stout_smeared(weak_gauge(lattice, 1), {.rho = 0.1, .steps = 100}));
  EXPECT_GT(smooth.plaquette, 0.9999);
  EXPECT_LE(std::max(smooth.unitarity_error, smooth.determinant_error), 1e-13);
}

// Among unit links, HISQ's first pass makes 7/8 + U / 8 of a link U.
TEST_F(Smearing, ANearlySingularHisqLinkIsAccurateOrRefusedBySite) {
  const Hisq hisq;
  const Coordinates site = {3, 2, 1, 0};
  const ColourMatrix left = haar(site, 0);
  const ColourMatrix right = haar(site, 1);
  for (const double least : {1e-2, 1e-4, 1e-5, 1e-7, 1e-12, 0.0}) {
    for (const double middle : {0.5, 2 * least}) {
      const ColourMatrix v = left * ColourMatrix{{1, 0, 0, 0, middle, 0, 0, 0, least}} * right;
      const GaugeField thin = make_gauge(lattice, [&](const Coordinates& x, int mu) {
        return x == site && mu == 2 ? 8.0 * v + -7.0 * ColourMatrix::identity() : ColourMatrix::identity();
      });
      if (least < 1e-6) {
        EXPECT_THAT([&] { staggered_links(thin, hisq); }, refuses("z link at site \\(3, 2, 1, 0\\)"));
        continue;
      }
      const StaggeredLinks links = staggered_links(thin, hisq);
      const ColourMatrix found = host_links(links.long_links)(site, 2);
      const ColourMatrix difference = 24.0 * found + left * right;
      for (const Complex& element : difference.elements) EXPECT_LE(std::abs(element), links.error) << least;
      EXPECT_LE(links.error, 2e-15 / least);
    }
  }
}

TEST_F(Smearing, LongLinksWithAnyPhasesOrOfZeroAreCompressed) {
  GaugeField rotated = make_gauge(lattice, [&](const Coordinates& x, int mu) {
    return std::polar(1.0 / 24, x[0] + 1.7 * x[1] + 0.4 * x[3] + mu) * haar(x, mu);
  });
  rotated.declare(StoredPhases::Bare);
  for (const Action& action :
       {Action(ImprovedStaggered{.fat_links = gauge, .long_links = rotated}), Action(Hisq{.naik_epsilon = -1})}) {
    Agreement(gauge, action, {{Form::Hop, Dagger::No}}).expect(gauge, action, all_storages);
  }
}

TEST(ProductionOptions, BadValuesAreRefusedByName) {
  const auto refusal = [](const Action& action, const OperatorOptions& options = {}) {
    return [=] { check_operator(action, Form::Full, options); };
  };
  EXPECT_THAT(refusal(ImprovedStaggered{.tadpole = 0}), refuses("tadpole is 0"));
  EXPECT_THAT(refusal(Asqtad{.tadpole = -1}), refuses("tadpole is -1"));
  EXPECT_THAT(refusal(Hisq{.naik_epsilon = NAN}), refuses("naik_epsilon"));
  EXPECT_THAT(refusal(Wilson{.anisotropy = -1}), refuses("anisotropy is -1"));
  EXPECT_THAT(refusal(Clover{.csw_time = NAN}), refuses("csw_time"));
  EXPECT_THAT(refusal(Mobius{.b5 = {1, 2}}), refuses("b5 has 2 values"));
  EXPECT_THAT(refusal(Wilson{}, {.stout = {.rho = 0.1, .steps = -1}}), refuses("stout_steps is -1"));
  EXPECT_THAT(refusal(Wilson{}, {.boundary_phase = {0, INFINITY}}), refuses("boundary_phase"));
}

}  // namespace
}  // namespace kdslash::test
