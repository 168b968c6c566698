// Multigrid: its parts against their definitions, and its solutions against the CPU reference.
#include <random>

#include "kdslash/plan.hpp"
#include "lattice/grid.hpp"
#include "multigrid/levels.hpp"
#include "multigrid_parts.hpp"
#include "residual.hpp"

namespace kdslash::test {
namespace {

// Few vectors, which make a set-up quick.
const SolverOptions quick = {.method = Method::Multigrid, .multigrid = {.vectors = 6}};

Extents mixed_grid() { return world_ranks() == 4 ? Extents{2, 1, 1, 2} : grid_along(2); }

std::vector<Action> multigrid_actions() {
  return {Wilson{.kappa = 0.13, .anisotropy = 0.9}, Clover{.kappa = 0.12, .csw = 1.1, .csw_time = 0.7},
          TwistedMass{.kappa = 0.125, .mu = 0.03}, TwistedClover{.kappa = 0.12, .csw = 1.1, .mu = -0.03}};
}

SolveResult solve_checked(const Solver& solver, const GaugeField& gauge, const Action& action,
                          const OperatorOptions& options, Dagger dagger = Dagger::No) {
  FermionField b = solver.make_field();
  FermionField x = solver.make_field();
  fill_random(b, field_seed);
  const SolveResult result = alone(solver.solve(x, b, dagger));
  EXPECT_LE(reference_residual(gauge, application_of(action, Form::Full, dagger, options), x, b), 1e-10);
  EXPECT_EQ(result.method, Method::Multigrid) << result.failure;
  return result;
}

using Multigrid = ActionTest;

// A rank's extents, and its blocks on each coarse level.
struct Blocking {
  Extents local;
  std::vector<Extents> blocks;
};

Blocking blocking_for(const Action& action) {
  // Blocks of an odd volume have unequal parities.
  if (std::holds_alternative<Clover>(action)) return {{6, 6, 6, 10}, {{2, 2, 2, 2}}};
  if (std::holds_alternative<Wilson>(action)) return {{8, 8, 8, 8}, {{4, 4, 4, 4}, {2, 2, 2, 2}}};
  // Blocks of two sizes along x, thin ones along the other axes, and then thin ones beside thick ones.
  if (std::holds_alternative<TwistedMass>(action)) return {{14, 2, 4, 10}, {{4, 2, 4, 6}, {2, 2, 2, 4}}};
  return {{4, 6, 4, 8}, {{2, 2, 2, 4}}};
}

// On several ranks, the last level is gathered along x and z.
TEST_P(Multigrid, TheCoarseOperatorsAreGalerkinProductsWithGamma5Symmetry) {
  const auto [local, blocks] = blocking_for(GetParam());
  const Extents grid = mixed_grid();
  const GaugeField gauge = random_gauge(lattice_of_parts(local, grid, {.partition = {false, true}}), gauge_seed);
  const Operator dirac = make_operator(gauge, GetParam(), {.rhs = 3, .boundary_phase = {0.3, 0, 0, 0}});
  const bool twisted = !std::holds_alternative<Clover>(GetParam()) && !std::holds_alternative<Wilson>(GetParam());
  std::vector<Geometry> levels = mapped(blocks, [&](Extents extents) {
    std::ranges::transform(extents, grid, extents.begin(), std::multiplies());
    return Geometry{extents, grid, {false, true}};
  });
  if (!std::holds_alternative<Clover>(GetParam())) levels.back().grid = {1, 1, 1, grid[3]};
  for (const LevelErrors& errors : level_errors(dirac, levels)) {
    EXPECT_LE(errors.orthonormality, 3e-4);
    EXPECT_LE(errors.chirality, 1e-6);
    EXPECT_LE(errors.galerkin, 3e-4);
    EXPECT_LE(errors.even_odd, 1e-3);
    EXPECT_LE(errors.dense_inverse, 1e-3);
    EXPECT_EQ(errors.gamma5_hermiticity <= 3e-4, !twisted) << errors.gamma5_hermiticity;
  }
}

TEST_P(Multigrid, ACoarseSolverThatStandsStillStopsAfterThreeSteps) {
  const GaugeField gauge = random_gauge(lattice_of_parts({4, 4, 4, 8}, mixed_grid()), gauge_seed);
  const Geometry level = geometry_of(lattice_of_parts({2, 2, 2, 4}, mixed_grid()));
  EXPECT_EQ(steps_on_noise(make_operator(gauge, GetParam(), {.rhs = 3}), level), 3);
}

TEST_P(Multigrid, SolvesTheOperatorAndItsAdjointWithEveryOption) {
  const bool clover = std::holds_alternative<Clover>(GetParam()) || std::holds_alternative<TwistedClover>(GetParam());
  const GaugeField gauge = weak_gauge(lattice_of_parts({4, 4, clover ? 4 : 6, 4}, mixed_grid()), gauge_seed);
  const OperatorOptions options = {.reconstruct = Reconstruct::Twelve,
                                   .rhs = clover ? 1 : 2,
                                   .temporal_gauge = clover,
                                   .parity = std::holds_alternative<Clover>(GetParam()) ? Sites::Odd : Sites::Even,
                                   .boundary_phase = {0.2, 0, 0.5, 0},
                                   .stout = {.rho = 0.1, .steps = 1}};
  SolverOptions solver_options = quick;
  solver_options.sloppy = clover ? Precision::Half : Precision::Single;
  const Solver solver(gauge, GetParam(), options, solver_options);
  for (const Dagger dagger : daggers)
    EXPECT_LE(solve_checked(solver, gauge, GetParam(), options, dagger).sources.front().iterations, 16);
}

INSTANTIATE_TEST_SUITE_P(Solvers, Multigrid, testing::ValuesIn(multigrid_actions()), action_label);

TEST(MultigridSetUp, ServesOtherMassesAndTwistsNearlyAsWellAsTheirOwn) {
  const Extents grid = world_ranks() == 4 ? Extents{1, 1, 2, 2} : grid_along(3);
  const GaugeField gauge =
      quenched_gauge({MPI_COMM_WORLD, {4, 4, 8, 8}, {.grid = grid}}, 1, {.beta = 5.5, .updates = 5});
  const TwistedClover wanted = {.kappa = 0.142, .csw = 1.5, .mu = 0.01};
  const int own = solve_checked(Solver(gauge, wanted, {}, quick), gauge, wanted, {}).iterations;
  int reports = 0;
  SolverOptions options = quick;
  options.progress = [&](int iteration, double /*residual*/) { reports += iteration == 0 ? 1 : 0; };
  Solver solver(gauge, TwistedClover{.kappa = 0.139, .csw = 1.5, .mu = -0.02}, {}, options);
  const int of_set_up = reports;
  solver.set_parameters(gauge, wanted);
  for (const Dagger dagger : daggers) EXPECT_LE(solve_checked(solver, gauge, wanted, {}, dagger).iterations, 1.3 * own);
  EXPECT_EQ(reports, of_set_up);
}

// U_mu(x) becomes g(x) U_mu(x) g(x + mu)†, with a random diagonal g whose phases are up to `size`.
void transform_gauge(GaugeField& gauge, double size, std::uint64_t seed) {
  const Lattice& lattice = gauge.lattice();
  const auto phase = [&](Coordinates site, int colour) {
    for (int axis = 0; axis < 4; ++axis) site[axis] %= lattice.global()[axis];
    const std::complex<double> angles = random_component(seed, natural_index(site, lattice.global()), 0, 0);
    return std::polar(1.0, size * std::array{angles.real(), angles.imag(), -angles.real() - angles.imag()}.at(colour));
  };
  std::vector<std::complex<double>> links(lattice.local_volume() * GaugeField::numbers_per_site);
  gauge.read(0, links);
  for (std::int64_t i = 0; i < std::ssize(links); ++i) {
    const Coordinates site = lattice.global_coordinates(i / 36);
    Coordinates next = site;
    ++next.at(i / 9 % 4);
    links[i] *= phase(site, static_cast<int>(i / 3 % 3)) * std::conj(phase(next, static_cast<int>(i % 3)));
  }
  gauge.write(0, links);
}

// Set-up reports its progress once for each pass of a filter over a batch of vectors, which counts its work.
TEST(MultigridSetUp, IsRefreshedForNearbyLinksAndMadeAnewForOthers) {
  const Extents grid = world_ranks() == 4 ? Extents{1, 1, 2, 2} : grid_along(3);
  GaugeField gauge = quenched_gauge({MPI_COMM_WORLD, {4, 4, 8, 8}, {.grid = grid}}, 1, {.beta = 5.5, .updates = 5});
  Clover action = {.kappa = 0.142, .csw = 1.5};
  int reports = 0;
  SolverOptions options = quick;
  options.progress = [&](int iteration, double /*residual*/) { reports += iteration == 0 ? 1 : 0; };
  Solver solver(gauge, action, {}, options);
  const int of_set_up = reports;
  const int fresh = solve_checked(solver, gauge, action, {}).iterations;
  const auto work_of_next_solve = [&] {
    reports = 0;
    EXPECT_LE(solve_checked(solver, gauge, action, {}).iterations, 1.2 * fresh);
    return reports;
  };
  solver.set_links(gauge);
  EXPECT_LE(work_of_next_solve(), of_set_up / 2);
  for (int step = 0; step < 3; ++step) {
    transform_gauge(gauge, 0.2, field_seed + step);
    solver.set_links(gauge);
    EXPECT_EQ(work_of_next_solve(), of_set_up / 2);
  }
  action.csw = 1.48;
  solver.set_parameters(gauge, action);
  EXPECT_LE(work_of_next_solve(), of_set_up / 2);
  transform_gauge(gauge, 3, field_seed);
  solver.set_links(gauge);
  EXPECT_EQ(work_of_next_solve(), of_set_up);
}

// The free field at the critical kappa has twelve modes at ±2 i kappa mu.
TEST(MultigridSetUp, StaysCheapAtATinyTwistAndGivesUpOnASingularSystem) {
  const GaugeField unit(
      {MPI_COMM_WORLD, {4, 4, 4, 4}, {.grid = world_ranks() == 4 ? Extents{1, 1, 2, 2} : grid_along(3)}});
  const OperatorOptions periodic = {.time_boundary = TimeBoundary::Periodic};
  const TwistedMass twisted = {.kappa = 0.125, .mu = 1e-5};
  const SolverOptions multigrid = {.method = Method::Multigrid};
  EXPECT_LE(solve_checked(Solver(unit, twisted, periodic, multigrid), unit, twisted, periodic).iterations, 40);

  const PionResult singular = pion_correlators(unit, Wilson{.kappa = 0.125}, {}, periodic, multigrid).front();
  EXPECT_THAT(singular.solves.failure, testing::HasSubstr("stopped falling"));
  for (const SourceResult& source : singular.solves.sources) EXPECT_LE(source.iterations, 600);
}

// A rank has 2 sites along t, so that its one block is gathered, and 22 along x, in blocks of two sizes.
TEST(MultigridSetUp, BlocksEveryEvenExtent) {
  const GaugeField gauge = weak_gauge(lattice_of_parts({22, 4, 4, 2}, grid_along(3)), gauge_seed);
  const Wilson action = {.kappa = 0.125};
  const SolveResult result = solve_checked(Solver(gauge, action, {}, quick), gauge, action, {});
  EXPECT_LE(result.iterations, 16);
  EXPECT_EQ(result.levels.at(1).lattice, (Extents{6, 2, 2, std::max(world_ranks(), 2)}));
}

TEST(MultigridSetUp, GivesAllGridsTheLevelsAndIterationsOfOneRank) {
  SolverOptions options = quick;
  options.multigrid.block = {2, 2, 2, 2};
  options.multigrid.levels = 3;
  const Clover action = {.kappa = 0.142, .csw = 1.5};
  const auto solve_on = [&](MPI_Comm comm, const Extents& grid) {
    const GaugeField gauge = quenched_gauge({comm, {4, 4, 8, 8}, {.grid = grid}}, 1, {.beta = 5.5, .updates = 5});
    return solve_checked(Solver(gauge, action, {}, options), gauge, action, {});
  };
  const SolveResult one = solve_on(MPI_COMM_SELF, {1, 1, 1, 1}), all = solve_on(MPI_COMM_WORLD, grid_along(3));
  EXPECT_EQ(mapped(all.levels, std::mem_fn(&Level::lattice)), mapped(one.levels, std::mem_fn(&Level::lattice)));
  EXPECT_NEAR(all.iterations, one.iterations, 0.1 * one.iterations);
  EXPECT_EQ(all.levels.back().copies, world_ranks());
}

TEST(MultigridSetUp, IsImprovedWhenItConvergesPoorly) {
  const Lattice lattice(MPI_COMM_WORLD, {4, 4, 8, 8},
                        {.grid = world_ranks() == 4 ? Extents{1, 1, 2, 2} : grid_along(3)});
  const GaugeField gauge = quenched_gauge(lattice, 1, {.beta = 5.5, .updates = 5});
  const Wilson action = {.kappa = 0.168};
  int reports = 0;
  const Solver solver(gauge, action, {},
                      {.method = Method::Multigrid,
                       .progress = [&](int iteration, double /*residual*/) { reports += iteration == 0 ? 1 : 0; },
                       .multigrid = {.vectors = 3, .smoothing = 1}});
  const int of_set_up = reports;
  static_cast<void>(solve_checked(solver, gauge, action, {}));
  EXPECT_GT(reports, of_set_up);
}

TEST(MultigridSetUp, BearsOperatorsWithoutLowModes) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 4 * world_ranks()}});
  for (const double kappa : {0.0, 0.01, 0.12})
    static_cast<void>(solve_checked(Solver(unit, Wilson{.kappa = kappa}, {}, quick), unit, Wilson{.kappa = kappa}, {}));
}

std::vector<Extents> extents_of(const Geometry& fine, const MultigridOptions& options = {}) {
  return mapped(choose_levels(fine, options), std::mem_fn(&Geometry::global));
}

TEST(MultigridLevels, FollowTheLatticeAndNotTheRanks) {
  EXPECT_EQ(extents_of({{32, 32, 32, 32}}).front(), (Extents{8, 8, 8, 8}));
  EXPECT_EQ(extents_of({{32, 32, 32, 32}, {1, 1, 4, 8}}), extents_of({{32, 32, 32, 32}}));
  EXPECT_EQ(extents_of({{16, 16, 16, 16}, {1, 1, 2, 4}}), (std::vector<Extents>{{4, 4, 4, 4}, {2, 2, 2, 2}}));
  EXPECT_EQ(extents_of({{12, 20, 22, 2}}).front(), (Extents{4, 4, 6, 2}));
  EXPECT_THAT([] { choose_levels({{8, 8, 8, 8}}, {.levels = 3}); }, refuses("level 1 is 2x2x2x2 already"));
  EXPECT_THAT([] { choose_levels({{8, 8, 8, 8}}, {.block = Extents{4, 4, 4, 8}}); }, refuses("mg_block 4x4x4x8"));
  EXPECT_THAT([] { choose_levels({{8, 8, 8, 8}}, {.vectors = 20}); }, refuses("multiple of 3"));
  EXPECT_THAT([] { choose_levels({{2, 2, 2, 4}}, {}); }, refuses("have room for 12"));
}

TEST(MultigridLevels, FitAnyGridAndEndInADenseInverse) {
  std::mt19937 random(static_cast<unsigned>(field_seed));
  for (int trial = 0; trial < 500; ++trial) {
    Geometry fine;
    for (int axis = 0; axis < 4; ++axis) {
      fine.grid[axis] = 1 + static_cast<int>(random() % 6);
      fine.global[axis] = fine.grid[axis] * 2 * (1 + static_cast<int>(random() % 12));
    }
    Geometry finer = fine;
    for (const Geometry& level : choose_levels(fine, {.vectors = 6})) {
      for (int axis = 0; axis < 4; ++axis) {
        ASSERT_EQ(level.global[axis] % finer.grid[axis], 0) << to_string(fine.global) << " " << to_string(fine.grid);
        ASSERT_EQ(finer.grid[axis] % level.grid[axis], 0);
        ASSERT_EQ(level.global[axis] % (2 * level.grid[axis]), 0);
        ASSERT_LE(level.global[axis], finer.global[axis]);
      }
      finer = level;
    }
    ASSERT_TRUE(pays_to_invert(fine.global, finer.global, 6) && volume(finer.grid) == 1) << to_string(fine.global);
  }
}

}  // namespace
}  // namespace kdslash::test
