// Solutions, judged by the CPU reference, and solves that cannot succeed.
#include "kdslash/solver.hpp"

#include "kdslash/krylov.hpp"
#include "kdslash/plan.hpp"
#include "residual.hpp"

namespace kdslash::test {
namespace {

class Solve : public ActionTest {
 protected:
  struct Outcome {
    SolveResult result;
    FermionField x;
    double residual;  // by the reference
  };

  // `change` may alter the random source.
  Outcome solve(const OperatorOptions& options, const SolverOptions& solver_options,
                const std::function<void(FermionField&)>& change = nullptr) const {
    const Solver solver(gauge, GetParam(), options, solver_options);
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    fill_random(x, field_seed + 1);  // must not serve as a guess
    if (change) change(b);
    const SolveResult result = solver.solve(x, b);
    const Application full = {GetParam(), Form::Full, Dagger::No, options.time_boundary, options.rhs};
    return {result, x, reference_residual(gauge, full, x, b)};
  }

  static void expect_solved(const Outcome& outcome, double bound = SolverOptions{}.tolerance) {
    EXPECT_TRUE(alone(outcome.result).converged) << outcome.result.failure;
    EXPECT_GT(outcome.result.iterations, 0);
    EXPECT_LE(outcome.residual, bound);
    EXPECT_NEAR(outcome.result.residual, outcome.residual, 1e-14);
  }

  static std::vector<Method> methods() {
    std::vector<Method> result = krylov_methods();
    std::erase_if(result, [](Method method) { return !has_method(GetParam(), method); });
    return result;
  }

  GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
};

TEST_P(Solve, MeetsTheToleranceWithEveryMethodAndSloppyPrecision) {
  for (const Method method : methods()) {
    for (const Precision sloppy : precisions) {
      SCOPED_TRACE(concat(name(method), ' ', name(sloppy)));
      expect_solved(solve({}, {.method = method, .sloppy = sloppy}));
    }
  }
}

TEST_P(Solve, MeetsTheToleranceWithCompressedLinksAndPeriodicTime) {
  expect_solved(solve({.reconstruct = Reconstruct::Twelve, .time_boundary = TimeBoundary::Periodic},
                      {.tolerance = 1e-6, .sloppy = Precision::Half}),
                1e-6);
}

TEST_P(Solve, TheAdjointIsSolvedBetweenSolvesOfTheOperator) {
  for (const Method method : methods()) {
    const Solver solver(gauge, GetParam(), {.temporal_gauge = method == Method::Cg && takes_temporal_gauge(GetParam())},
                        {.method = method});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    EXPECT_TRUE(alone(solver.solve(x, b, Dagger::Yes)).converged);
    EXPECT_LE(reference_residual(gauge, {GetParam(), Form::Full, Dagger::Yes}, x, b), 1e-10) << name(method);
    EXPECT_GT(alone(solver.solve_from(x, b)).iterations, 0);
    EXPECT_EQ(solver.solve_from(x, b).iterations, 0);
  }
}

TEST_P(Solve, TheSchurFormIsSolvedOnOneParity) {
  const OperatorOptions options = {.temporal_gauge = takes_temporal_gauge(GetParam()), .parity = Sites::Odd};
  const Solver solver(gauge, GetParam(), options);
  FermionField b = solver.make_field().part(Sites::Odd);
  fill_random(b, field_seed);
  for (const Dagger dagger : daggers) {
    FermionField x = solver.make_field();
    fill_random(x, field_seed + 1);
    EXPECT_TRUE(alone(solver.solve({&x, 1}, b, {.form = Form::Schur, .dagger = dagger})).converged);
    EXPECT_LE(reference_residual(gauge, application_of(GetParam(), Form::Schur, dagger, options), x, b), 1e-10);
    EXPECT_EQ(norm2(x.part(Sites::Even)), 0);
  }
}

TEST_P(Solve, AZeroSourceGivesAZeroSolution) {
  const Outcome outcome = solve({}, {}, fill_zero);
  EXPECT_TRUE(outcome.result.converged);
  EXPECT_EQ(outcome.result.residual, 0);
  EXPECT_EQ(norm2(outcome.x), 0);
}

TEST_P(Solve, TooFewIterationsAreReportedWithTheResidualReached) {
  for (const Method method : methods()) {
    const Outcome outcome = solve({}, {.max_iterations = 2, .method = method});
    EXPECT_FALSE(outcome.result.converged);
    EXPECT_NE(outcome.result.failure, "");
    EXPECT_EQ(outcome.result.iterations, 2);
    EXPECT_NEAR(outcome.result.residual, outcome.residual, 1e-10 * outcome.residual);
  }
}

INSTANTIATE_TEST_SUITE_P(Solvers, Solve, testing::ValuesIn(actions_where(is_solvable)), action_label);

// What follows does not depend on the site term, so one operator of each family serves.
using HardSolve = Solve;

TEST_P(HardSolve, ANanInTheSourceEndsItAtOnce) {
  const auto plant = [](FermionField& b) {
    if (b.lattice().rank() == b.lattice().ranks() - 1)
      b.write(0, 5, Vector(b.shape().numbers_per_slice(), std::nan("")));
  };
  for (const Method method : methods()) {
    for (const Precision sloppy : precisions) {
      const SolveResult result = solve({}, {.method = method, .sloppy = sloppy}, plant).result;
      EXPECT_FALSE(result.converged);
      EXPECT_NE(result.failure, "");
      EXPECT_LE(result.iterations, 1);
    }
  }
}

TEST_P(HardSolve, AToleranceBelowRoundingIsNotClaimed) {
  for (const Method method : methods()) {
    const Outcome outcome = solve({}, {.tolerance = 1e-17, .max_iterations = 5000, .method = method});
    EXPECT_FALSE(outcome.result.converged);
    EXPECT_THAT(outcome.result.failure, testing::HasSubstr("stopped falling"));
    EXPECT_LE(outcome.residual, 1e-12);
  }
}

TEST_P(HardSolve, ASourceOnOneParityOrOfAnyScaleIsSolved) {
  for (const Sites empty : {Sites::Even, Sites::Odd}) {
    const double scale = empty == Sites::Even ? 1e-60 : 1e60;
    expect_solved(solve({}, {.sloppy = Precision::Half}, [&](FermionField& b) {
      FermionField part = b.part(empty);
      fill_zero(part);
      assign(b, [&, values = host_field(b)](const Coordinates& x) {
        return scale * ColourMatrix::identity() * values(x);
      });
    }));
  }
}

TEST_P(HardSolve, ASourceWhoseSquaresAreOutOfRangeIsSolved) {
  const FermionField expected = solve({}, {}).x;
  for (const double scale : {1e-280, 1e-158, 1e160, 1e280}) {
    SCOPED_TRACE(scale);
    Outcome outcome = solve({}, {}, [&](FermionField& b) { axpby(0, b, scale, b); });
    EXPECT_TRUE(outcome.result.converged) << outcome.result.failure;
    EXPECT_GT(outcome.result.residual, 0);
    axpby(0, outcome.x, 1 / scale, outcome.x);
    EXPECT_LE(relative_error(outcome.x, expected), 1e-8);
  }
}

INSTANTIATE_TEST_SUITE_P(Solvers, HardSolve, testing::Values(Clover{}, varying_mobius(2), Staggered{.mass = 0.4}),
                         action_label);

using SolveSources = Solve;

TEST_P(SolveSources, EachMeetsTheTolerance) { expect_solved(solve({.rhs = 3}, {.sloppy = Precision::Single})); }

TEST_P(SolveSources, AFailureStillGivesEverySolutionAndTheWorstResidual) {
  const Outcome outcome = solve({.rhs = 3}, {.max_iterations = 2});
  EXPECT_FALSE(outcome.result.converged);
  EXPECT_NEAR(outcome.result.residual, outcome.residual, 1e-10 * outcome.residual);
}

TEST_P(SolveSources, ANanInTheFirstIsNotHiddenByTheOthers) {
  const auto plant = [](FermionField& b) { b.write(0, 0, Vector(b.shape().numbers_per_slice(), std::nan(""))); };
  const SolveResult result = solve({.rhs = 2}, {}, plant).result;
  EXPECT_FALSE(result.converged);
  EXPECT_TRUE(std::isnan(result.residual));
}

INSTANTIATE_TEST_SUITE_P(Solvers, SolveSources, testing::Values(TwistedClover{}, ImprovedStaggered{.mass = 0.4}),
                         action_label);

using SolveInTemporalGauge = Solve;

TEST_P(SolveInTemporalGauge, SolvesTheOriginalSystem) {
  expect_solved(solve({.temporal_gauge = true}, {}));
  expect_solved(solve({.temporal_gauge = true}, {.sloppy = Precision::Half}));
}

INSTANTIATE_TEST_SUITE_P(Solvers, SolveInTemporalGauge,
                         testing::Values(Clover{}, NdegTwistedMass{}, varying_mobius(2), Staggered{.mass = 0.4}),
                         action_label);

using MobiusSolve = Solve;

// The last two have a singular B, which must stay out of the variable.
TEST_P(MobiusSolve, MeetsTheToleranceWhateverBIs) {
  for (const Precision sloppy : {Precision::Double, Precision::Half})
    expect_solved(solve({.parity = Sites::Odd}, {.sloppy = sloppy}));
}

INSTANTIATE_TEST_SUITE_P(Solvers, MobiusSolve,
                         testing::Values(complex_mobius(3), Mobius{.mass = 0, .ls = 4, .b5 = {1}, .c5 = {0.99}},
                                         Mobius{.mass = 0.2, .ls = 2, .b5 = {1.5, 1}, .c5 = {0, -0.2}},
                                         Mobius{.mass = 1, .ls = 3, .b5 = {1}, .c5 = {1}},
                                         Mobius{.mass = 8, .ls = 3, .b5 = {1}, .c5 = {0.5}}));

TEST(MobiusVariable, TakesFewerIterationsThanTheSchurFormItself) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  const Mobius action = {.ls = 4, .b5 = {2.5}, .c5 = {1.5}};
  const Solver solver(gauge, action, {}, {.tolerance = 1e-6});
  FermionField b = solver.make_field();
  FermionField x = solver.make_field();
  FermionField even = x.part(Sites::Even);
  fill_random(b, field_seed);
  const SchurSystem schur(make_operator(gauge, action));
  const int plain = solve(schur, schur, even, b.part(Sites::Even), {.tolerance = 1e-6}).iterations;
  const SolveResult result = solver.solve(x, b);
  EXPECT_TRUE(result.converged);
  EXPECT_LT(result.iterations, 0.85 * plain);
}

TEST(MobiusVariable, FollowsAChangeOfParameters) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  const Mobius action = {.ls = 4};
  Solver changed(gauge, Mobius{.ls = 4, .b5 = {1}, .c5 = {0}}, {}, {.tolerance = 1e-6});
  changed.set_parameters(gauge, action);
  FermionField b = changed.make_field();
  FermionField x = changed.make_field();
  fill_random(b, field_seed);
  EXPECT_EQ(alone(changed.solve(x, b)).iterations,
            Solver(gauge, action, {}, {.tolerance = 1e-6}).solve(x, b).iterations);
}

// A GPU replays the iterations as a graph, and with a phase it packs the faces on a second stream.
TEST(PartitionedSolve, MeetsTheToleranceWithAndWithoutAPhase) {
  const GaugeField gauge =
      random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}, {.partition = {true, false, false, true}}}, gauge_seed);
  for (const Action& action : {Action(Clover{}), Action(varying_mobius(3))}) {
    for (const double phase : {0.0, 0.3}) {
      const OperatorOptions options = {.boundary_phase = {0, phase, 0, 0}};
      const Solver solver(gauge, action, options, {.sloppy = Precision::Single});
      FermionField b = solver.make_field();
      FermionField x = solver.make_field();
      fill_random(b, field_seed);
      EXPECT_TRUE(alone(solver.solve(x, b)).converged);
      EXPECT_LE(reference_residual(
                    gauge, {.action = action, .form = Form::Full, .boundary_phase = options.boundary_phase}, x, b),
                1e-10);
    }
  }
}

// On unit links with periodic time, kappa = 1/8 annihilates a constant field, so no x gives one.
TEST(SingularSystem, IsReportedAsAFailure) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 4}});
  for (const Method method : {Method::Cg, Method::BiCgStab}) {
    const Solver solver(unit, Wilson{.kappa = 0.125}, {.time_boundary = TimeBoundary::Periodic},
                        {.max_iterations = 100, .method = method});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    assign(b, [](const Coordinates&) { return Vector(12, 1); });
    const SolveResult result = solver.solve(x, b);
    EXPECT_FALSE(result.converged);
    EXPECT_NE(result.failure, "");
  }
}

// Beyond the critical kappa the spectrum surrounds the origin, where BiCGStab's minimising step is nearly zero.
TEST(IndefiniteSystem, IsSolvedByBiCgStabInEveryPrecision) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  for (const Precision sloppy : precisions) {
    const Solver solver(gauge, Clover{.kappa = 0.137}, {},
                        {.max_iterations = 2000, .method = Method::BiCgStab, .sloppy = sloppy});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    EXPECT_EQ(alone(solver.solve(x, b)).failure, "") << name(sloppy);
  }
}

// Free links in another gauge, rounded as in a single-precision file. The solution of a light mass is so large that it
// magnifies what compression and temporal gauge do to such links.
TEST(NearlySingularSystem, IsJudgedOnTheLinksAsGiven) {
  const Lattice lattice(MPI_COMM_WORLD, {4, 4, 4, 4});
  const reference::LinkField random = host_links(random_gauge(lattice, gauge_seed));
  const GaugeField gauge = make_gauge(lattice, [&](const Coordinates& x, int mu) {
    Coordinates next = x;
    next.at(mu) = (next.at(mu) + 1) % 4;
    ColourMatrix link = random(x, 0) * adjoint(random(next, 0));
    for (int i = 0; i < 9; ++i) link(i / 3, i % 3) = std::complex<float>(link(i / 3, i % 3));
    return link;
  });
  const Staggered action = {.mass = 1e-5};
  constexpr TimeBoundary periodic = TimeBoundary::Periodic;
  for (const OperatorOptions& options : {OperatorOptions{.reconstruct = Reconstruct::Twelve, .time_boundary = periodic},
                                         OperatorOptions{.time_boundary = periodic, .temporal_gauge = true}}) {
    const Solver solver(gauge, action, options, {.tolerance = 3e-4});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    const SolveResult result = solver.solve(x, b);
    const double residual = reference_residual(gauge, {action, Form::Full, Dagger::No, periodic}, x, b);
    EXPECT_TRUE(result.converged) << result.failure;
    EXPECT_NEAR(result.residual, residual, 1e-3 * residual);
  }
}

// CG ends on a residual of exactly zero here, and so on a step length of 0 / 0. The fields are mostly padding.
TEST(ExactSolution, LeavesTheSolverUsable) {
  const GaugeField unit({MPI_COMM_SELF, {2, 2, 2, 2}});
  for (const Precision sloppy : precisions) {
    const PionResult pion =
        pion_correlator(unit, Staggered{.mass = 0.5}, 3, {.time_boundary = TimeBoundary::Periodic}, {.sloppy = sloppy});
    EXPECT_TRUE(alone(pion.solves).converged) << pion.solves.failure;
    EXPECT_THAT(pion.correlator, testing::Pointwise(testing::DoubleNear(1e-9), std::array{3.0, 0.0}));
  }
}

TEST(SolverArguments, WhatCannotBeSolvedIsRefused) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 4}});
  EXPECT_THAT([&] { Solver(unit, Covdev{}); }, refuses("covdev"));
  EXPECT_THAT([&] { Solver(unit, Mobius{}, {}, {.method = Method::BiCgStab}); }, refuses("mobius"));
  EXPECT_THAT([&] { Solver(unit, Wilson{}, {.precision = Precision::Single}); }, refuses("double"));
  EXPECT_THAT([&] { Solver(unit, Wilson{}, {}, {.tolerance = -1}); }, refuses("tolerance"));

  const Solver solver(unit, Wilson{});
  FermionField elsewhere({MPI_COMM_WORLD, {4, 4, 4, 8}}, {}, Precision::Double);
  EXPECT_THAT([&] { return solver.solve(elsewhere, solver.make_field()); }, refuses("lattices differ"));
}

}  // namespace
}  // namespace kdslash::test
