// The check itself: it passes a right result and fails a wrong one.
#include <set>

#include "check/sample.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

class Check : public testing::TestWithParam<Coverage> {
 protected:
  // The right result, but for one number.
  FermionField spoiled(const Coordinates& site, Complex change) const {
    FermionField result = applied(dirac, random_field(dirac), {Form::Full, Dagger::No});
    assign(result, [&, right = host_field(result)](const Coordinates& x) {
      Vector values = right(x);
      if (x == site) values.back() += change;
      return values;
    });
    return result;
  }

  Lattice lattice{MPI_COMM_WORLD, {4, 6, 4, 8}};
  GaugeField gauge = random_gauge(lattice, gauge_seed);
  Operator dirac = make_operator(gauge, NdegTwistedMass{});
  Expected expected{gauge, {.action = NdegTwistedMass{}, .form = Form::Full}, field_seed, GetParam()};
};

TEST_P(Check, PassesTheRightResult) { EXPECT_LE(expected.error(spoiled({}, 0)), 1e-12); }

TEST_P(Check, FailsASignError) {
  const Operator periodic = make_operator(gauge, NdegTwistedMass{}, {.time_boundary = TimeBoundary::Periodic});
  const Operator mirrored = make_operator(gauge, NdegTwistedMass{.mu = -NdegTwistedMass{}.mu});
  for (const Operator& wrong : {periodic, mirrored}) {
    EXPECT_GT(expected.error(applied(wrong, random_field(wrong), {Form::Full, Dagger::No})), 1e-2);
  }
}

TEST_P(Check, FailsOneWrongSite) {
  EXPECT_GT(expected.error(spoiled({0, 0, 0, 0}, 1e-9)), 1e-10);
  EXPECT_GT(expected.error(spoiled({3, 5, 3, 7}, 1e-9)), 1e-10);
}

TEST_P(Check, NamesTheRankOfEachWrongSite) {
  for (int rank = 0; rank < lattice.ranks(); ++rank) {
    Coordinates corner = lattice.origin();
    MPI_Bcast(corner.data(), 4, MPI_INT, rank, lattice.comm());
    EXPECT_THAT(expected.judge(spoiled(corner, 1e-9), 1e-12).failed_ranks, testing::ElementsAre(rank));
    corner[0] += 1;
    EXPECT_THAT(expected.judge(spoiled(corner, infinity), 1e-12).failed_ranks, testing::ElementsAre(rank));
  }
  const Verdict right = expected.judge(spoiled({}, 0), 1e-12);
  EXPECT_TRUE(right.passed());
  EXPECT_EQ(right.sites_checked, GetParam() == Coverage::Whole ? lattice.local_volume() : 48);
}

TEST_P(Check, FailsAValueThatIsNotFiniteOnAnySite) {
  for (const Coordinates& x : {Coordinates{3, 5, 3, 7}, Coordinates{1, 2, 1, 5}}) {
    EXPECT_EQ(expected.error(spoiled(x, std::nan(""))), infinity);
    EXPECT_EQ(expected.error(spoiled(x, infinity)), infinity);
  }
}

TEST_P(Check, RefusesAResultOfAnotherShape) {
  EXPECT_THAT([&] { expected.error(FermionField(lattice, {}, Precision::Double)); }, refuses("slices"));
}

INSTANTIATE_TEST_SUITE_P(Coverages, Check, testing::Values(Coverage::Whole, Coverage::Sample),
                         [](const auto& test) { return test.param == Coverage::Whole ? "whole" : "sample"; });

// The lattice is long enough in t that a rank, and a sample, needs only some of the links.
TEST(Sample, AgreesWithEveryOperatorAsTheWholeLatticeDoes) {
  const GaugeField gauge = random_gauge(lattice_of_parts({4, 4, 4, 16}, grid_along(3)), gauge_seed);
  std::vector<Action> actions = all_actions();
  actions.emplace_back(ImprovedStaggered{.fat_links = weak_gauge(gauge.lattice(), 1)});
  actions.emplace_back(ImprovedStaggered{.long_links = weak_gauge(gauge.lattice(), 2)});
  for (const Action& action : actions) {
    const Operator dirac = make_operator(gauge, action);
    const Variant variant = two_variants(action).back();
    const FermionField result = applied(dirac, random_field(dirac), variant, Sites::Even);
    for (const Coverage coverage : {Coverage::Sample, Coverage::Whole}) {
      const Expected expected(gauge, {action, variant.form, variant.dagger}, field_seed, coverage, Sites::Even);
      EXPECT_LE(expected.error(result), 1e-12) << describe(dirac, variant);
    }
  }
}

TEST(Sample, HoldsTheParityAskedForOnEveryFaceOfARankAndInside) {
  for (const Extents& local : {Extents{2, 2, 2, 2}, Extents{4, 4, 4, 4}, Extents{64, 48, 24, 32}}) {
    for (const Sites parity : {Sites::Even, Sites::Odd}) {
      std::array<std::set<int>, 4> seen;
      bool inside = false;
      for (const std::int64_t site : sample_sites(local, parity, field_seed)) {
        const Coordinates x = reference::site_coordinates(local, site);
        EXPECT_EQ(reference::is_even(x), parity == Sites::Even);
        for (int axis = 0; axis < 4; ++axis) seen.at(axis).insert(x.at(axis));
        inside = inside || std::ranges::equal(x, local, [](int at, int extent) { return at > 0 && at < extent - 1; });
      }
      EXPECT_EQ(inside, local[0] > 2);
      for (int axis = 0; axis < 4; ++axis) EXPECT_THAT(seen.at(axis), testing::IsSupersetOf({0, local.at(axis) - 1}));
    }
  }
}

// With two sites a rank along t, stout steps reach past the next rank.
TEST(Sample, FetchesLinksFromRanksFurtherThanTheNext) {
  const GaugeField gauge = weak_gauge(lattice_of_parts({2, 2, 4, 2}, grid_along(3)), gauge_seed);
  const OperatorOptions options = {.stout = {.rho = 0.1, .steps = 3}};
  const Operator dirac = make_operator(gauge, Clover{}, options);
  const FermionField result = applied(dirac, random_field(dirac), {Form::SchurSym, Dagger::Yes});
  for (const Coverage coverage : {Coverage::Sample, Coverage::Whole}) {
    const Expected expected(gauge, application_of(Clover{}, Form::SchurSym, Dagger::Yes, options), field_seed,
                            coverage);
    EXPECT_LE(expected.error(result), 1e-12);
  }
}

}  // namespace
}  // namespace kdslash::test
