// A program's own arrays, its own placement of ranks, and operators that change in place.
#include <numeric>

#include "kdslash/kdslash.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

// This rank's [slice, site, spin, colour].
Vector local_values(const FermionField& field) {
  const std::int64_t size = field.lattice().local_volume() * field.shape().numbers_per_slice();
  Vector values(size * field.shape().slices);
  for (int slice = 0; slice < field.shape().slices; ++slice)
    field.read(slice, 0, std::span(values).subspan(slice * size, size));
  return values;
}

class Arrays : public testing::Test {
 protected:
  Lattice lattice = lattice_of_parts({8, 4, 2, 6}, grid_along(1));
  std::int64_t sites = lattice.local_volume();
};

TEST_F(Arrays, HoldWhatReadGivesInEveryPrecisionAndShape) {
  for (const Precision precision : precisions) {
    for (const auto& [shape, extents] : {std::pair<FieldShape, std::vector<std::int64_t>>{{4, 1}, {sites, 4, 3}},
                                         {{4, 3}, {3, 6, 2, 4, 8, 4, 3}},
                                         {{1, 1}, {6, 2, 4, 8, 3}},
                                         {{1, 2}, {2, sites, 3}}}) {
      FermionField field(lattice, shape, precision);
      FermionField back(lattice, shape, Precision::Double);
      fill_random(field, field_seed);
      const Vector expected = local_values(field);
      Vector wide(expected.size());
      std::vector<std::complex<float>> narrow(expected.size());
      copy_out({.data = wide.data(), .extents = extents, .on_host = true}, field);
      EXPECT_LE(relative_error(wide, expected), 1e-15);
      const UserArray floats = {
          .data = narrow.data(), .precision = Precision::Single, .extents = extents, .on_host = true};
      copy_out(floats, field);
      copy_in(back, floats);
      EXPECT_LE(relative_error(local_values(back), expected), 1e-7);
    }
  }
}

TEST_F(Arrays, InEvenOddOrderHaveTheEvenSitesFirstOrOneParityAlone) {
  FermionField field(lattice, {.spins = 1}, Precision::Double);
  fill_random(field, field_seed);
  const Vector natural = local_values(field);
  std::array<Vector, 2> halves;
  for (std::int64_t i = 0; i < 3 * sites; ++i)
    halves.at(reference::is_even(lattice.global_coordinates(i / 3)) ? 0 : 1).push_back(natural[i]);
  Vector found(3 * sites);
  copy_out({.data = found.data(), .extents = {sites, 3}, .ordering = SiteOrdering::EvenOdd, .on_host = true}, field);
  EXPECT_EQ(Vector(found.begin(), found.begin() + 3 * sites / 2), halves[0]);
  EXPECT_EQ(Vector(found.begin() + 3 * sites / 2, found.end()), halves[1]);

  FermionField odd(lattice, {.spins = 1}, Precision::Double, Sites::Odd);
  const UserArray half = {
      .data = halves[1].data(), .extents = {sites / 2, 3}, .ordering = SiteOrdering::EvenOdd, .on_host = true};
  const Vector before = halves[1];
  copy_in(odd, half);
  EXPECT_EQ(relative_error(odd, field.part(Sites::Odd)), 0);
  copy_out(half, odd);
  EXPECT_EQ(halves[1], before);
}

TEST_F(Arrays, MayHaveAnyStridesAndKeepWhatLiesBetween) {
  const GaugeField gauge = random_gauge(lattice, gauge_seed);
  Vector links(36 * sites);
  gauge.read(0, links);
  // Sites run backwards and fastest, and every second number is another's.
  Vector spread(72 * sites, 7);
  const UserArray array = {.data = &spread[2 * (sites - 1)],
                           .extents = {sites, 4, 3, 3},
                           .strides = {-2, 2 * sites, 8 * sites, 24 * sites},
                           .on_host = true};
  copy_out(array, gauge);
  EXPECT_EQ(spread[2 * (sites - 1 - 5) + 2 * sites * (3 + 4 * 1 + 12 * 2)], links[36 * 5 + 9 * 3 + 3 * 1 + 2]);
  EXPECT_EQ(std::ranges::count(spread, 7.0), 36 * sites);
  GaugeField back(lattice);
  copy_in(back, array);
  EXPECT_EQ(relative_error(back, host_links(gauge)), 0);
}

TEST_F(Arrays, OfAnotherShapeAreRefusedWithTheRightOne) {
  FermionField field(lattice, {}, Precision::Double);
  Vector values(12 * sites);
  EXPECT_THAT([&] { copy_in(field, {.data = values.data(), .extents = {8, 4, 2, 6, 4, 3}}); },
              refuses("has \\(6, 2, 4, 8, 4, 3\\)"));
  EXPECT_THAT([&] { copy_in(field, {.extents = {sites, 4, 3}}); }, refuses("null"));
  EXPECT_THAT([&] { copy_in(field, {.data = values.data(), .precision = Precision::Half}); }, refuses("16-bit"));
  EXPECT_THAT([&] { copy_in(field, {.data = values.data(), .extents = {sites, 4, 3}, .strides = {1}}); },
              refuses("stride"));
}

TEST(Placement, OfACartesianCommunicatorIsKeptAndGivesTheSameResults) {
  std::array<int, 2> lengths = {};
  const std::array<int, 2> periodic = {1, 1};
  MPI_Dims_create(world_ranks(), 2, lengths.data());
  MPI_Comm cartesian = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 2, lengths.data(), periodic.data(), 0, &cartesian);
  const Lattice lattice(cartesian, {4, 4 * lengths[0], 4, 4 * lengths[1]}, placed_as(cartesian, {1, 3}));
  MPI_Comm_free(&cartesian);
  EXPECT_EQ(lattice.origin(),
            (Coordinates{0, 4 * (lattice.rank() / lengths[1]), 0, 4 * (lattice.rank() % lengths[1])}));
  expect_agreement(lattice, Clover{}, two_variants(Clover{}), double_storage, {.temporal_gauge = true});
  EXPECT_THAT([] { placed_as(MPI_COMM_WORLD); }, refuses("Cartesian"));
}

TEST(Placement, ByAMapMayReverseTheRanksButNotRepeatAPlace) {
  LatticeOptions options = {.grid = grid_along(3)};
  for (int t = world_ranks() - 1; t >= 0; --t) options.places.push_back({0, 0, 0, t});
  const Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid_along(3), options);
  EXPECT_EQ(lattice.origin()[3], 4 * (world_ranks() - 1 - lattice.rank()));
  expect_agreement(lattice, ImprovedStaggered{}, two_variants(Staggered{}), double_storage);
  const Operator usual = make_operator(GaugeField(lattice_of_parts({4, 4, 4, 4}, grid_along(3))), Wilson{});
  EXPECT_THAT([&] { applied(usual, FermionField(lattice, {}, Precision::Double), {}); }, refuses("place"));
  options.places.back() = {0, 0, 0, world_ranks() == 1 ? 1 : world_ranks() - 1};
  EXPECT_THAT([&] { lattice_of_parts({4, 4, 4, 4}, grid_along(3), options); }, refuses("taken, or outside"));
}

class InPlace : public testing::Test {
 protected:
  Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid_along(3));
  GaugeField gauge = random_gauge(lattice, gauge_seed);
};

// The chains pass through zero, an indefinite clover term, a twist that comes and goes, and complex coefficients.
TEST_F(InPlace, NewParametersAgreeWithTheReference) {
  const std::vector<std::vector<Action>> chains = {
      {Wilson{}, Wilson{.kappa = 0.1, .anisotropy = 0.5}},
      {Clover{}, Clover{.kappa = 0.131}, Clover{.csw = -0.5}, Clover{.csw = 0}, Clover{.csw_time = 0.3},
       Clover{.kappa = 0.1, .csw_time = 0.3}},
      {TwistedClover{.csw = 6, .mu = 2}, TwistedClover{.mu = 0}, TwistedClover{.kappa = 0.1},
       TwistedClover{.csw = 7, .mu = 3}},
      {NdegTwistedClover{}, NdegTwistedClover{.kappa = 0.11, .mu = 0.3}},
      {varying_mobius(3), complex_mobius(3)},
      {ImprovedStaggered{}, ImprovedStaggered{.mass = 0.3}, ImprovedStaggered{.tadpole = 0.9}}};
  for (const std::vector<Action>& chain : chains) {
    std::vector<Operator> operators;
    operators.reserve(three_storages.size());
    for (const auto [precision, reconstruct] : three_storages)
      operators.push_back(make_operator(gauge, chain.front(), {.precision = precision, .reconstruct = reconstruct}));
    for (const Action& action : chain) {
      const Agreement agreement(gauge, action, two_variants(action));
      for (Operator& dirac : operators) {
        dirac.set_parameters(gauge, action);
        agreement.expect(dirac);
      }
    }
  }
}

TEST_F(InPlace, ANewKappaOrMassDoesNotReadTheLinks) {
  const GaugeField other(lattice);
  for (const auto& [before, after] : {std::pair<Action, Action>{Clover{}, Clover{.kappa = 0.13}},
                                      {TwistedClover{}, TwistedClover{.kappa = 0.1, .mu = 0.2}},
                                      {ImprovedStaggered{}, ImprovedStaggered{.mass = 1}}}) {
    Operator dirac = make_operator(gauge, before, {.precision = Precision::Single});
    dirac.set_parameters(other, after);
    Agreement(gauge, after, two_variants(after)).expect(dirac);
  }
}

TEST_F(InPlace, NewLinksAgreeWithTheReferenceAndARefusalChangesNothing) {
  const GaugeField broken = make_gauge(lattice, [](const Coordinates&, int) { return 2.0 * ColourMatrix::identity(); });
  for (const Action& action : {Action(Wilson{}), Action(Clover{})}) {
    const Agreement agreement(gauge, action, two_variants(action));
    for (const auto [precision, reconstruct] : all_storages) {
      Operator dirac = make_operator(weak_gauge(lattice, 1), action,
                                     {.precision = precision,
                                      .reconstruct = reconstruct,
                                      .temporal_gauge = std::holds_alternative<Clover>(action)});
      dirac.set_links(gauge);
      if (reconstruct != Reconstruct::Eighteen) {
        EXPECT_THAT([&] { dirac.set_links(broken); }, refuses("unitary"));
      }
      EXPECT_THAT([&] { dirac.set_parameters(gauge, Staggered{}); }, refuses("kind"));
      agreement.expect(dirac);
    }
  }
}

TEST_F(InPlace, ASolverSolvesTheNewProblem) {
  Solver solver(weak_gauge(lattice, 1), Clover{.kappa = 0.1}, {.reconstruct = Reconstruct::Twelve},
                {.sloppy = Precision::Half});
  FermionField b = solver.make_field();
  FermionField x = solver.make_field();
  fill_random(b, field_seed);
  EXPECT_TRUE(solver.solve(x, b).converged);
  solver.set_links(gauge);
  solver.set_parameters(gauge, Clover{.kappa = 0.12});
  const GaugeField broken = make_gauge(lattice, [](const Coordinates&, int) { return 2.0 * ColourMatrix::identity(); });
  EXPECT_THAT([&] { solver.set_links(broken); }, refuses("unitary"));
  EXPECT_TRUE(solver.solve(x, b).converged);
  EXPECT_LE(relative_error(applied(make_operator(gauge, Clover{.kappa = 0.12}), x, {Form::Full, Dagger::No}), b), 1e-9);
}

// The exact operator takes these links, and only the sloppy one refuses them. A singular term shows last of all.
TEST_F(InPlace, ASolverStaysAsItWasIfAnyOfItsOperatorsRefuses) {
  const auto solution = [&](const Solver& solver) {
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    EXPECT_TRUE(solver.solve(x, b).converged);
    return values_of(x);
  };
  Solver solver(gauge, NdegTwistedClover{.kappa = 0.1}, {}, {.sloppy = Precision::Half});
  const Vector before = solution(solver);
  const GaugeField tiny = make_gauge(lattice, [](const Coordinates&, int) { return 1e-40 * ColourMatrix::identity(); });
  EXPECT_THAT([&] { solver.set_links(tiny); }, refuses("too small for half"));
  const NdegTwistedClover singular = {.kappa = 0.125, .csw = 0, .mu = 0, .epsilon = 4};
  EXPECT_THAT([&] { solver.set_parameters(gauge, singular); }, refuses("singular"));
  EXPECT_EQ(solution(solver), before);
}

TEST_F(InPlace, LinksMayHoldTheAntiperiodicSignButNotTheStaggeredPhases) {
  const auto negated = [&](const std::function<bool(const Coordinates&, int)>& where) {
    return make_gauge(lattice, [&, links = host_links(gauge)](const Coordinates& x, int mu) {
      return (where(x, mu) ? -1.0 : 1.0) * links(x, mu);
    });
  };
  const GaugeField with_sign =
      negated([&](const Coordinates& x, int mu) { return mu == 3 && x[3] == lattice.global()[3] - 1; });
  const GaugeField with_phases = negated([](const Coordinates& x, int mu) {
    return std::array{x[3], x[3] + x[0], x[3] + x[0] + x[1], 0}.at(mu) % 2 != 0;
  });
  Operator dirac = make_operator(with_sign, Staggered{}, {.reconstruct = Reconstruct::Twelve});
  EXPECT_THAT([&] { dirac.set_links(with_phases); }, refuses("staggered phases"));
  Agreement(gauge, Staggered{}, two_variants(Staggered{})).expect(dirac);
  EXPECT_THAT([&] { make_operator(with_sign, Wilson{}, {.time_boundary = TimeBoundary::Periodic}); },
              refuses("either"));
  EXPECT_THAT([&] { stout_smeared(with_phases, {.rho = 0.1, .steps = 1}); }, refuses("staggered phases"));
}

TEST_F(InPlace, RanksThatPassDifferentValuesAllRefuse) {
  if (lattice.ranks() == 1) GTEST_SKIP() << "it takes several ranks";
  const double own = lattice.rank() == 1 ? 0.1 : 0.11;
  EXPECT_THAT([&] { make_operator(gauge, Wilson{.kappa = own}); }, refuses("kappa 0.11.*kappa 0.1'.*rank 1"));
  EXPECT_THAT([&] { make_operator(gauge, Wilson{}, {.boundary_phase = {own}}); }, refuses("same values"));
  EXPECT_THAT([&] { Solver(gauge, Wilson{}, {}, {.tolerance = own}); }, refuses("tolerance"));
  EXPECT_THAT([&] { MultiSolver::for_masses(gauge, Staggered{}, {own}); }, refuses("same values"));
  EXPECT_THAT([&] { Lattice(MPI_COMM_WORLD, {4, 4, 4, lattice.rank() == 1 ? 8 : 16}); }, refuses("4x4x4x8"));
}

}  // namespace
}  // namespace kdslash::test
