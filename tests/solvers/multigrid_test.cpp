// Multigrid: its parts against their definitions, and its solutions against the CPU reference.
#include "kdslash/plan.hpp"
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

// Blocks of 2, 3 and 5 sites, of which those of an odd volume have unequal parities.
TEST_P(Multigrid, TheCoarseOperatorsAreGalerkinProductsWithGamma5Symmetry) {
  const Extents local = std::holds_alternative<Clover>(GetParam())   ? Extents{6, 6, 6, 10}
                        : std::holds_alternative<Wilson>(GetParam()) ? Extents{8, 8, 8, 8}
                                                                     : Extents{4, 6, 4, 8};
  const Extents block = local[0] == 6 ? Extents{3, 3, 3, 5} : local[0] == 8 ? Extents{2, 2, 2, 2} : Extents{2, 3, 2, 2};
  const GaugeField gauge =
      random_gauge(lattice_of_parts(local, mixed_grid(), {.partition = {false, true}}), gauge_seed);
  const Operator dirac = make_operator(gauge, GetParam(), {.rhs = 3, .boundary_phase = {0.3, 0, 0, 0}});
  const bool twisted = !std::holds_alternative<Clover>(GetParam()) && !std::holds_alternative<Wilson>(GetParam());
  const std::vector<Extents> blocks = local[0] == 8 ? std::vector{block, block} : std::vector{block};
  for (const LevelErrors& errors : level_errors(dirac, blocks)) {
    EXPECT_LE(errors.orthonormality, 3e-4);
    EXPECT_LE(errors.chirality, 1e-6);
    EXPECT_LE(errors.galerkin, 3e-4);
    EXPECT_LE(errors.even_odd, 1e-3);
    EXPECT_LE(errors.dense_inverse, 1e-3);
    EXPECT_EQ(errors.gamma5_hermiticity <= 3e-4, !twisted) << errors.gamma5_hermiticity;
  }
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

  const GaugeField other = weak_gauge(gauge.lattice(), gauge_seed);
  const TwistedClover other_csw = {.kappa = 0.12, .csw = 1, .mu = 0.01};
  solver.set_parameters(gauge, other_csw);
  static_cast<void>(solve_checked(solver, gauge, other_csw, {}));
  EXPECT_EQ(reports, 2 * of_set_up);
  solver.set_links(other);
  static_cast<void>(solve_checked(solver, other, other_csw, {}));
  EXPECT_EQ(reports, 3 * of_set_up);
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

TEST(MultigridLevels, FollowTheLatticeAndTheGrid) {
  using Blocks = std::vector<Extents>;
  EXPECT_EQ(choose_blocks({{32, 32, 32, 32}}, {}), (Blocks{{4, 4, 4, 4}, {2, 2, 2, 2}}));
  EXPECT_EQ(choose_blocks({{48, 48, 48, 48}}, {}), (Blocks{{4, 4, 4, 4}, {3, 3, 3, 3}}));
  EXPECT_EQ(choose_blocks({{12, 20, 8, 4}}, {}), (Blocks{{3, 5, 4, 2}}));
  EXPECT_EQ(choose_blocks({{32, 32, 32, 32}, {1, 1, 1, 4}}, {}), (Blocks{{4, 4, 4, 4}}));
  EXPECT_THAT([] { choose_blocks({{8, 8, 8, 22}}, {}); }, refuses("cannot block 8x8x8x22"));
  EXPECT_THAT([] { choose_blocks({{8, 8, 8, 8}}, {.levels = 3}); }, refuses("cannot block 2x2x2x2.*level 1"));
  EXPECT_THAT([] { choose_blocks({{8, 8, 8, 8}}, {.block = Extents{4, 4, 4, 8}}); }, refuses("mg_block 4x4x4x8"));
  EXPECT_THAT([] { choose_blocks({{8, 8, 8, 8}}, {.vectors = 20}); }, refuses("multiple of 3"));
}

}  // namespace
}  // namespace kdslash::test
