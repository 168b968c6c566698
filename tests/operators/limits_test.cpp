// Singular and indefinite site terms, refused arguments, stale state and very large lattices.
#include <numbers>
#include <set>

#include "core/system.hpp"
#include "operators/cost.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

using reference::Matrix;

class OnRandomLinks : public testing::Test {
 protected:
  // A refusal may come from make_operator or from apply.
  auto applying(const Action& action, Form form, const OperatorOptions& options = {}) const {
    return [=, this] {
      const Operator dirac = make_operator(gauge, action, options);
      applied(dirac, random_field(dirac), {form, Dagger::No});
    };
  }

  Lattice lattice{MPI_COMM_WORLD, {4, 4, 4, 8}, {.grid = grid_along(3)}};
  GaugeField gauge = random_gauge(lattice, gauge_seed);
};

// Squaring a positive matrix over and over leaves the projector on its top eigenvector.
double largest_eigenvalue(const Matrix& positive) {
  const auto trace = [](const Matrix& matrix) {
    double sum = 0;
    for (std::size_t i = 0; i < matrix.size(); ++i) sum += matrix(i, i).real();
    return sum;
  };
  Matrix projector = positive;
  for (int i = 0; i < 20; ++i) {
    projector = projector * projector;
    projector = 1 / trace(projector) * projector;
  }
  return trace(positive * projector);
}

using SiteTerm = OnRandomLinks;

// The csw nearest below zero at which C is singular, and the one site where it is. C - 1 is linear in csw.
std::pair<double, Coordinates> first_singularity(const GaugeField& gauge) {
  const Extents& extents = gauge.lattice().global();
  const reference::LinkField links = host_links(gauge);
  std::pair<double, Coordinates> top = {};
  for (const Coordinates& x : all_sites(extents)) {
    top = std::max(top, {largest_eigenvalue(reference::clover_term(extents, links, Clover{}.kappa, 1, x)), x});
  }
  return {1 / (1 - top.first), top.second};
}

// Operators whose site term is singular wherever C is.
std::vector<Action> clover_types(double csw) {
  return {Clover{.csw = csw}, TwistedClover{.csw = csw, .mu = 0},
          NdegTwistedClover{.csw = csw, .mu = 0.01, .epsilon = 0.01}};
}

TEST_F(SiteTerm, ASingularCloverBlockIsReportedWithItsSite) {
  const auto [csw, x] = first_singularity(gauge);
  const std::string cause = concat("singular at site .", x[0], ", ", x[1], ", ", x[2], ", ", x[3]);
  for (const Action& action : clover_types(csw)) {
    for (const Precision precision : precisions) {
      EXPECT_THAT(applying(action, Form::SchurSym, {.precision = precision}), refuses(cause)) << name(action);
    }
    Agreement(gauge, action, {{Form::Full, Dagger::No}}).expect(gauge, action, double_storage);
  }
}

// One eigenvalue is 0.01 or -0.01, so an inverse taken from the rounded term would miss the tolerance.
TEST_F(SiteTerm, ANearlySingularCloverBlockIsInverted) {
  const double singular = first_singularity(gauge).first;
  for (const double csw : {0.99 * singular, 1.01 * singular}) {
    for (const Action& action : clover_types(csw)) {
      Agreement(gauge, action, {{Form::SchurSym, Dagger::No}}).expect(gauge, action, all_storages);
    }
  }
}

// Equal constant fluxes through the xy and yz planes give blocks with zeros on the diagonal and the eigenvalues
// 1 ± √2, which defeat both Cholesky and LU without pivoting.
TEST_F(SiteTerm, AnIndefiniteButRegularCloverBlockIsInverted) {
  constexpr double flux = std::numbers::pi / 3;
  const GaugeField magnetic = make_gauge({MPI_COMM_WORLD, {6, 6, 4, 4}}, [&](const Coordinates& x, int mu) {
    const Complex phase = std::polar(1.0, mu == 1 || mu == 2 ? flux * x.at(mu - 1) : 0);
    return ColourMatrix{{phase, 0, 0, 0, phase, 0, 0, 0, std::conj(phase * phase)}};
  });
  const double csw = 1 / (0.125 * std::sin(flux));
  // GCC 13 crashes on a braced list of these in the loop's head.
  const std::array<Action, 4> actions = {Clover{.csw = csw}, TwistedClover{.csw = csw, .mu = 0},
                                         TwistedClover{.csw = csw},
                                         NdegTwistedClover{.csw = csw, .mu = 0.1, .epsilon = 4}};
  for (const Action& action : actions) {
    const Agreement agreement(magnetic, action, {{Form::Schur, Dagger::No}, {Form::SchurSym, Dagger::Yes}});
    for (const Precision precision : precisions)
      agreement.expect(make_operator(magnetic, action, {.precision = precision}));
  }
}

TEST_F(SiteTerm, ASingularFlavourMatrixIsRefused) {
  EXPECT_THAT(applying(NdegTwistedMass{.kappa = 0.125, .mu = 3, .epsilon = 5}, Form::Schur), refuses("singular"));
}

TEST_F(SiteTerm, MasslessStaggeredFermionsHaveSchurButNotSchurSym) {
  for (const Action& action : {Action(Staggered{.mass = 0}), Action(ImprovedStaggered{.mass = 0})}) {
    EXPECT_THAT(applying(action, Form::SchurSym), refuses("mass"));
    expect_agreement(lattice, action, {{Form::Schur, Dagger::No}}, double_storage);
  }
}

TEST_F(SiteTerm, ASingularM5IsRefused) {
  // m5 = -4 makes every k 1, so the determinant is a power of 1 + mass.
  for (const Form form : {Form::M5inv, Form::Schur, Form::SchurSym}) {
    EXPECT_THAT(applying(DomainWall{.mass = -1, .m5 = -4, .ls = 4}, form), refuses("singular"));
    EXPECT_THAT(applying(Mobius{.mass = -1, .m5 = -4, .ls = 5}, form), refuses("singular"));
  }
  EXPECT_THAT(applying(Mobius{.m5 = -2, .ls = 2, .b5 = {1, -0.5}}, Form::Full), refuses("b5"));
  EXPECT_THAT(applying(DomainWall{.m5 = -5}, Form::Full), refuses("m5"));
}

TEST_F(SiteTerm, M5IsInvertedWhereACoefficientVanishes) {
  const Mobius action = {.m5 = -2, .ls = 3, .b5 = {1.5}, .c5 = {0.1, 0.5, 0.2}};  // k = 0 on the middle slice
  expect_agreement(lattice, action, {{Form::M5inv, Dagger::No}, {Form::SchurSym, Dagger::Yes}}, three_storages);
}

using Arguments = OnRandomLinks;

TEST_F(Arguments, CoefficientListsOfTheWrongLengthAreRefused) {
  EXPECT_THAT(applying(Mobius{.ls = 4, .b5 = {1, 2, 3}}, Form::Hop), refuses("b5"));
  EXPECT_THAT(applying(Mobius{.ls = 4, .b5 = {}}, Form::Hop), refuses("b5"));
  EXPECT_THAT(applying(Mobius{.ls = 4, .c5 = {1, 2, 3, 4, 5}}, Form::Hop), refuses("c5"));
}

TEST_F(Arguments, ValuesOutOfRangeAreRefused) {
  for (const int ls : {-1, 1, 65}) EXPECT_THAT(applying(DomainWall{.ls = ls}, Form::Hop), refuses("[Ll]s"));
  for (const int rhs : {0, 65}) EXPECT_THAT(applying(Wilson{}, Form::Hop, {.rhs = rhs}), refuses("rhs|sources"));
  for (const int direction : {-1, 8}) EXPECT_THAT(applying(Covdev{direction}, Form::Hop), refuses("direction"));
  EXPECT_THAT(applying(Wilson{.kappa = std::nan("")}, Form::Hop), refuses("kappa|finite"));
}

TEST_F(Arguments, CombinationsThatDoNotExistAreRefused) {
  EXPECT_THAT(applying(Covdev{}, Form::Schur), refuses("schur"));
  EXPECT_THAT(applying(Wilson{}, Form::M5inv), refuses("m5inv"));
  EXPECT_THAT(applying(DomainWall{}, Form::Hop, {.rhs = 2}), refuses("rhs|source"));
  EXPECT_THAT(applying(ImprovedStaggered{}, Form::Hop, {.temporal_gauge = true}), refuses("temporal"));
  EXPECT_THAT([] { make_operator(GaugeField({MPI_COMM_SELF, {4, 2, 4, 4}}), ImprovedStaggered{}); }, refuses("4"));
}

TEST_F(Arguments, AnOutputThatSharesSitesWithTheInputIsRefused) {
  for (const Action& action : all_actions()) {
    const Operator dirac = make_operator(gauge, action);
    FermionField field = random_field(dirac);
    FermionField even = field.part(Sites::Even);
    for (const Variant variant : all_variants(action)) {
      EXPECT_THROW(dirac.apply(field, field, variant.form, variant.dagger), Error) << describe(dirac, variant);
      EXPECT_THROW(dirac.apply(even, field, variant.form, variant.dagger), Error) << describe(dirac, variant);
    }
    EXPECT_EQ(relative_error(field, random_field(dirac)), 0);
  }
}

TEST_F(Arguments, FieldsThatDoNotSuitTheOperatorAreRefused) {
  const Operator dirac = make_operator(gauge, Wilson{});
  FermionField out = dirac.make_field();
  for (const FermionField& in :
       {FermionField(lattice, {.spins = 1}, Precision::Double), FermionField(lattice, {.slices = 2}, Precision::Double),
        FermionField(lattice, {}, Precision::Single),
        FermionField({MPI_COMM_WORLD, {4, 4, 8, 4}}, {}, Precision::Double), dirac.make_field(Sites::Even)}) {
    EXPECT_THROW(dirac.apply(out, in, Form::Full), Error);
  }
}

using State = OnRandomLinks;

TEST_F(State, EachOperatorKeepsItsOwnParameters) {
  const std::vector<Action> actions = {TwistedClover{},         TwistedClover{.mu = -0.7}, TwistedClover{.kappa = 0.1},
                                       TwistedClover{.csw = 0}, Mobius{.ls = 4},           varying_mobius(4)};
  std::vector<std::pair<Operator, Agreement>> cases;
  for (const Action& action : actions) {
    cases.emplace_back(make_operator(gauge, action), Agreement(gauge, action, two_variants(action)));
    for (const auto& [dirac, agreement] : cases) agreement.expect(dirac);
  }
}

// The first operator is not applied before the change, so whatever it builds on first use must come from its own copy.
TEST_F(State, ChangedLinksReachNewOperatorsAndNoOldOnes) {
  std::uint64_t seed = gauge_seed;
  for (const Action& action : all_actions()) {
    const Operator old_dirac = make_operator(gauge, action);
    const Agreement old_agreement(gauge, action, two_variants(action));
    assign(gauge, host_links(random_gauge(lattice, ++seed)));
    Agreement(gauge, action, two_variants(action)).expect(make_operator(gauge, action));
    old_agreement.expect(old_dirac);
  }
}

constexpr Extents huge = {192, 192, 192, 384};
constexpr std::int64_t huge_volume = 2'717'908'992;

TEST(Size, VolumesAndFlopsPassThirtyTwoBits) {
  EXPECT_EQ(volume(huge), huge_volume);
  EXPECT_EQ(Lattice(MPI_COMM_WORLD, huge).global_volume(), huge_volume);
  EXPECT_DOUBLE_EQ(cost(huge, Wilson{}, Form::Hop, {}).flops, 1320.0 * huge_volume / 2);
  EXPECT_DOUBLE_EQ(cost(huge, Wilson{}, Form::Full, {}).bytes, (4 * 144 + 2 * 192.0) * huge_volume);
  EXPECT_DOUBLE_EQ(cost(huge, DomainWall{.ls = 64}, Form::Hop, {}).flops, 1320.0 * 64 * huge_volume / 2);
}

TEST(Size, RandomNumbersDependOnEveryBitOfSiteAndSeed) {
  std::set<double> values = {random_component(field_seed, huge_volume - 1, 0, 0).real()};
  for (int bit = 0; bit < 40; ++bit) {
    values.insert(random_component(field_seed, (huge_volume - 1) ^ (std::int64_t{1} << bit), 0, 0).real());
  }
  for (int bit = 0; bit < 64; ++bit) {
    values.insert(random_component(field_seed ^ (std::uint64_t{1} << bit), huge_volume - 1, 0, 0).real());
  }
  EXPECT_EQ(values.size(), 1 + 40 + 64);
}

TEST(Size, AFieldOfOverTwoToTheThirtyOneRealsIsRightAtItsLastSites) {
  if (!build_info().gpu) GTEST_SKIP() << "needs a GPU";
  const GaugeField gauge = random_gauge({MPI_COMM_WORLD, {48, 48, 48, 32}}, gauge_seed);
  const DomainWall action = {.ls = 64};
  ASSERT_GT(gauge.lattice().global_volume() / 2 * action.ls * 24, std::int64_t{1} << 31);
  const Operator dirac =
      make_operator(gauge, action, {.precision = Precision::Half, .reconstruct = Reconstruct::Twelve});
  for (const auto& [form, in] : {std::pair{Form::Hop, Sites::Odd}, std::pair{Form::M5inv, Sites::Even}}) {
    const Expected expected(gauge, {action, form}, field_seed, Coverage::Sample, Sites::Even);
    EXPECT_LE(expected.error(applied(dirac, random_field(dirac, field_seed, in), {form, Dagger::No}, Sites::Even)),
              1e-3);
  }
}

TEST(Size, VectorAlgebraReachesTheEndOfAFieldOfOverTwoToTheThirtyTwoReals) {
  if (!build_info().gpu) GTEST_SKIP() << "needs a GPU";
  const Lattice lattice(MPI_COMM_WORLD, {48, 48, 48, 52});
  ASSERT_GT(lattice.global_volume() / 2 * 64 * 24, std::int64_t{1} << 32);
  FermionField field(lattice, {.slices = 64}, Precision::Single, Sites::Even);
  fill_random(field, field_seed);
  const double before = norm2(field);
  axpby(1, field, 1, field);
  EXPECT_NEAR(norm2(field) / before, 4, 1e-9);
}

}  // namespace
}  // namespace kdslash::test
