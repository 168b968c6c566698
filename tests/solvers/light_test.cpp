// What makes solves for light quarks faster. Each solution is judged by the CPU reference.
#include "blocks/vectors.hpp"
#include "core/collective.hpp"
#include "core/system.hpp"
#include "kdslash/krylov.hpp"
#include "operators/actions/description.hpp"
#include "residual.hpp"
#include "solve/narrow_solver.hpp"
#include "solve/shared_run.hpp"

namespace kdslash::test {
namespace {

// Staggered fermions have many low modes on random links.
class Light : public testing::Test {
 protected:
  struct Solved {
    SolveResult result;
    FermionField x;
  };

  static FermionField random_source(const Solver& solver) {
    FermionField b = solver.make_field();
    fill_random(b, field_seed);
    return b;
  }

  Solved solved(const Solver& solver, const Action& action, const FermionField& b, Dagger dagger = Dagger::No) const {
    FermionField x = solver.make_field();
    const SolveResult result = alone(solver.solve(x, b, dagger));
    EXPECT_TRUE(result.converged) << result.failure;
    const Application full = {.action = action, .form = Form::Full, .dagger = dagger, .rhs = b.shape().slices};
    EXPECT_LE(reference_residual(gauge, full, x, b), 1e-10);
    return {result, x};
  }

  SolveResult solved(const Action& action, const OperatorOptions& options, const SolverOptions& solver_options) const {
    const Solver solver(gauge, action, options, solver_options);
    return solved(solver, action, random_source(solver)).result;
  }

  GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  Action staggered = Staggered{.mass = 0.03};
  Action improved = with_links(ImprovedStaggered{.mass = 0.02}, gauge);
};

using BlockCg = Light;

TEST_F(BlockCg, TakesFarFewerIterationsThanCg) {
  for (const Action& action : {staggered, Action(Wilson{.kappa = 0.24})}) {
    for (const Precision sloppy : {Precision::Double, Precision::Single}) {
      const SolveResult block = solved(action, {.rhs = 7}, {.method = Method::BlockCg, .sloppy = sloppy});
      const SolveResult plain = solved(action, {.rhs = 7}, {.method = Method::Cg, .sloppy = sloppy});
      EXPECT_EQ(block.method, Method::BlockCg);
      EXPECT_LT(block.iterations, 0.75 * plain.iterations) << name(action) << ' ' << name(sloppy);
    }
  }
}

TEST_F(BlockCg, TakesSourcesThatAreZeroEqualDependentOrTiny) {
  for (const Action& action : {staggered, Action(Clover{.kappa = 0.15})}) {
    for (const Precision sloppy : {Precision::Double, Precision::Single}) {
      for (const double apart : {0.0, 1e-9, 1e-4}) {
        SCOPED_TRACE(concat(name(action), ' ', name(sloppy), ' ', apart));
        const Solver solver(gauge, action, {.rhs = 6}, {.method = Method::BlockCg, .sloppy = sloppy});
        const FermionField b = random_source(solver);
        DenseMatrix mixing(6, 6);
        mixing(0, 0) = mixing(0, 2) = mixing(1, 3) = mixing(0, 4) = 1;
        mixing(2, 2) = mixing(3, 4) = apart;
        mixing(1, 4) = {0, 2};
        mixing(5, 5) = 1e-90;
        mix_sources(b, b, 6, {{b, Update::Replace, mixing}});
        EXPECT_EQ(solved(solver, action, b).result.sources.at(1).iterations, 0);
      }
    }
  }
}

// The first step solves for a mode, and leaves the block without that direction.
TEST_F(BlockCg, GoesOnWhenASourceEndsAtOnce) {
  const Modes modes = lowest_modes(gauge, staggered, {.count = 2, .tolerance = 1e-13});
  for (const Precision sloppy : {Precision::Double, Precision::Single}) {
    const Solver solver(gauge, staggered, {.rhs = 4}, {.method = Method::BlockCg, .sloppy = sloppy});
    FermionField b = random_source(solver), mode = make_vectors(1, b, 4)[0], even = mode.part(Sites::Even);
    copy(even, modes.vectors[1]);
    copy_slice(b, 2, mode, 0);
    solved(solver, staggered, b);
  }
}

// On unit links the Krylov space ends after a few steps.
TEST_F(BlockCg, OutlastsItsKrylovSpace) {
  gauge = GaugeField(gauge.lattice());
  for (const Precision sloppy : {Precision::Double, Precision::Single})
    EXPECT_LT(solved(staggered, {.rhs = 12}, {.method = Method::BlockCg, .sloppy = sloppy}).iterations, 12 * 100);
}

TEST_F(BlockCg, SolvesTheAdjointAndRepeatsBitForBit) {
  const Action action = TwistedMass{.kappa = 0.2, .mu = 0.1};
  const Solver solver(gauge, action, {.rhs = 3}, {.method = Method::BlockCg});
  const FermionField b = random_source(solver);
  EXPECT_EQ(values_of(solved(solver, action, b, Dagger::Yes).x), values_of(solved(solver, action, b, Dagger::Yes).x));
}

TEST_F(BlockCg, IsTheDefaultForLightStaggeredSourcesAlone) {
  // On a lattice this small, a GPU would mostly wait for the host.
  EXPECT_EQ(solved(staggered, {.rhs = 8}, {}).method, build_info().gpu ? Method::Cg : Method::BlockCg);
  EXPECT_EQ(solved(Staggered{.mass = 0.2}, {.rhs = 8}, {}).method, Method::Cg);
  const SolverOptions in_half = {.method = Method::BlockCg, .sloppy = Precision::Half};
  EXPECT_THAT([&] { Solver(gauge, staggered, {.rhs = 2}, in_half); }, refuses("16 bits"));
}

class OnNarrowLinks : public Light {
 protected:
  const OperatorOptions narrow = {.link_precision = LinkPrecision::Quarter};

  // Without a Solver, whose later stages would mend any fault.
  void expect_rounds_alone_solve(const Action& action, const OperatorOptions& options, const FermionField& b,
                                 Dagger dagger) const {
    LinkSource links(gauge);
    NarrowSolver solver(Operators(links, action, options, std::nullopt, {.narrow = true}));
    FermionField x(b.lattice(), b.shape(), Precision::Double);
    const Effort effort = solver.solve(x, b, {.sources = std::vector<Demand::Source>(options.rhs, {1e-10})}, dagger);
    EXPECT_THAT(effort.sources, testing::Each(testing::Field(&Convergence::outcome, Outcome::Converged)));
    const Application full = {.action = action, .form = Form::Full, .dagger = dagger, .rhs = options.rhs};
    EXPECT_LE(reference_residual(gauge, full, x, b), 1e-10);
  }
};

TEST_F(OnNarrowLinks, RoundsAloneReachTheTolerance) {
  for (const Action& action : {improved, with_mass(improved, -0.3), Action(Staggered{.mass = 0.05})}) {
    for (const Dagger dagger : daggers) {
      const OperatorOptions options =
          dagger == Dagger::Yes ? OperatorOptions{.rhs = 3, .parity = Sites::Odd} : OperatorOptions();
      FermionField b(gauge.lattice(), field_shape(action, options.rhs), Precision::Double);
      fill_random(b, field_seed);
      if (options.rhs == 3) scale(b, {1, 0, 1e-7});
      expect_rounds_alone_solve(action, options, b, dagger);
    }
  }
}

// Its solution is so large that the first round leaves more than it found.
TEST_F(OnNarrowLinks, ASourceMayBeTheLowestMode) {
  const Action action = with_mass(improved, 0.009);
  FermionField b(gauge.lattice(), field_shape(action), Precision::Double), even = b.part(Sites::Even);
  copy(even, lowest_modes(gauge, action, {.count = 1, .tolerance = 1e-7}).vectors[0]);
  expect_rounds_alone_solve(action, {}, b, Dagger::No);
}

TEST_F(OnNarrowLinks, ASolverSaysSoAndFollowsItsLinks) {
  Solver solver(weak_gauge(gauge.lattice(), gauge_seed), Asqtad{.mass = 0.3}, narrow);
  solver.set_links(gauge);
  solver.set_parameters(gauge, Asqtad{.mass = 0.02});
  EXPECT_EQ(solved(solver, improved, random_source(solver)).result.link_precision, LinkPrecision::Quarter);
  EXPECT_EQ(solved(Clover{.kappa = 0.12}, narrow, {}).link_precision, LinkPrecision::Quarter);
  EXPECT_EQ(solved(improved, {}, {}).link_precision, std::nullopt);
}

// Wider links only remove the error in the high modes, so the iterations are about those of M x = b.
TEST_F(OnNarrowLinks, AShiftIsAHeavierMass) {
  const Solver solver(gauge, with_mass(improved, 0), narrow, {}, {.shifts = {0.0016}});
  FermionField b = random_source(solver).part(Sites::Even), x = solver.make_field();
  const SolveResult result = alone(solver.solve({&x, 1}, b, {.shifts = {0.0016}}));
  EXPECT_LE(reference_residual(gauge, {improved, Form::Schur}, x, b), 1e-10);
  EXPECT_LT(result.iterations, 1.3 * solved(improved, narrow, {}).iterations);
}

TEST_F(Light, BiCgStabHalvesItsSumsOnceASolveIsSlow) {
  const auto sums_in_an_iteration = [&](double kappa, Precision sloppy) {
    const Action action = Clover{.kappa = kappa, .csw = 0.2};
    const Solver solver(gauge, action, {.rhs = 2}, {.method = Method::BiCgStab, .sloppy = sloppy});
    const FermionField b = random_source(solver);
    FermionField x = solver.make_field();
    const SolveResult result = solved(solver, action, b).result;
    const auto sums = reductions_of([&] { EXPECT_EQ(solver.solve(x, b).iterations, result.iterations); });
    return static_cast<double>(sums) / result.sources[0].iterations;
  };
  for (const Precision sloppy : precisions)
    EXPECT_LT(sums_in_an_iteration(0.235, sloppy), 0.7 * sums_in_an_iteration(0.15, sloppy)) << name(sloppy);
}

TEST_F(Light, CloseMassesCostNoMoreFlopsThanInDouble) {
  const SolveTask task = {.masses = {0.002, 0.003, 0.004}};
  const auto flops = [&](std::optional<Precision> sloppy) {
    const Solver solver(gauge, staggered, {}, {.sloppy = sloppy}, task);
    std::vector<FermionField> x = make_vectors(3, solver.make_field(), 1);
    const SolveResult result = alone(solver.solve(x, random_source(solver), task));
    EXPECT_TRUE(result.converged);
    return result.flops;
  };
  EXPECT_LE(flops(std::nullopt), flops(Precision::Double));
}

TEST_F(Light, BesideSixteenBitsMassesShareARunInSingleUnlessAHostHasSeveralLightOnes) {
  LinkSource links(gauge);
  const Operators operators(links, Staggered{.mass = 0}, {}, Precision::Half, {.single = true});
  const auto precision_for = [&](const SolveTask& task) {
    return shared_operator(operators, {}, task).options().precision;
  };
  const Precision of_light_ones = build_info().gpu ? Precision::Single : Precision::Double;
  EXPECT_EQ(precision_for({.masses = {0.002, 0.05, 0.07}}), Precision::Single);
  EXPECT_EQ(precision_for({.masses = {0.002, 0.003, 0.07}}), of_light_ones);
  EXPECT_EQ(precision_for({.shifts = {0, 1e-4, 1}}), of_light_ones);
}

TEST_F(Light, ModesInSinglePrecisionDeflateAsThoseInDouble) {
  const Solver own(gauge, staggered, {}, {.deflate = 24});
  const Solver given(gauge, staggered, {}, {.modes = lowest_modes(gauge, staggered, {.count = 24})});
  const FermionField b = random_source(own);
  const int iterations = solved(given, staggered, b).result.iterations;
  EXPECT_NEAR(solved(own, staggered, b).result.iterations, iterations, 0.1 * iterations);
  EXPECT_EQ(own.modes().vectors.front().precision(), Precision::Double);
}

}  // namespace
}  // namespace kdslash::test
