// Guesses, restarts, and the parts from which users build solvers of their own.
#include "kdslash/krylov.hpp"
#include "residual.hpp"

namespace kdslash::test {
namespace {

GaugeField small_gauge() { return random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed); }

using OddSites = ActionTest;

TEST_P(OddSites, TheSchurFormsAgreeWithTheReference) {
  std::vector<Variant> variants = all_variants(GetParam());
  std::erase_if(variants,
                [](Variant variant) { return variant.form != Form::Schur && variant.form != Form::SchurSym; });
  expect_agreement(small_gauge().lattice(), GetParam(), variants, double_storage, {.parity = Sites::Odd});
}

TEST_P(OddSites, PreparationAndReconstructionSolveTheFullSystem) {
  const GaugeField gauge = small_gauge();
  const Operator dirac = make_operator(gauge, GetParam(), {.parity = Sites::Odd});
  const SchurSystem exact(dirac);
  const SchurSystem sloppy(make_operator(gauge, GetParam(), {.precision = Precision::Half, .parity = Sites::Odd}));
  const FermionField b = random_field(dirac);
  FermionField x = dirac.make_field();
  FermionField scratch = dirac.make_field();
  FermionField source = exact.make_field();
  FermionField odd = x.part(Sites::Odd);
  exact.prepare(source, b, scratch);
  const SolveResult result = solve(exact, sloppy, odd, source, {.tolerance = 1e-12});
  EXPECT_TRUE(alone(result).converged) << result.failure;
  exact.reconstruct(x, b, scratch);
  EXPECT_LE(reference_residual(gauge, {GetParam(), Form::Full}, x, b), 1e-10);
}

INSTANTIATE_TEST_SUITE_P(Solvers, OddSites, testing::ValuesIn(actions_where(is_solvable)), action_label);

// The Schur form plus i times a number, which no action offers.
class Rotated : public LinearOperator {
 public:
  explicit Rotated(Operator dirac) : dirac_(std::move(dirac)) {}

  FermionField make_field() const override { return dirac_.make_field(Sites::Even); }
  void apply(FermionField& out, const FermionField& in, Dagger dagger) const override {
    dirac_.apply(out, in, Form::Schur, dagger);
    axpby(Complex(0, dagger == Dagger::Yes ? -0.3 : 0.3), in, 1, out);
  }

 private:
  Operator dirac_;
};

TEST(UsersOperator, HasAnAdjointThatIsSolvedToo) {
  const Rotated exact(make_operator(small_gauge(), Clover{}));
  FermionField expected = exact.make_field(), b = exact.make_field(), x = exact.make_field();
  fill_random(expected, field_seed);
  exact.apply(b, expected, Dagger::Yes);
  EXPECT_TRUE(alone(solve(exact.adjoint(), exact.adjoint(), x, b)).converged);
  EXPECT_LE(relative_error(x, expected), 1e-8);
}

TEST(UsersOperator, IsSolvedByEveryMethod) {
  const GaugeField gauge = small_gauge();
  const Rotated exact(make_operator(gauge, Clover{}));
  const Rotated sloppy(make_operator(gauge, Clover{}, {.precision = Precision::Single}));
  FermionField expected = exact.make_field();
  FermionField b = exact.make_field();
  fill_random(expected, field_seed);
  exact.apply(b, expected, Dagger::No);
  for (const Method method : krylov_methods()) {
    FermionField x = exact.make_field();
    EXPECT_TRUE(alone(solve(exact, sloppy, x, b, {.method = method})).converged);
    EXPECT_LE(relative_error(x, expected), 1e-8);
  }
}

class Parts : public testing::Test {
 protected:
  Parts() { fill_random(b, field_seed); }

  int iterations(const SolverOptions& options, const SolverParts& parts, bool gives_way = false) const {
    FermionField x = exact.make_field();
    const SolveResult result = solve(exact, sloppy, x, b, options, parts);
    EXPECT_EQ(result.changed_method, gives_way);
    EXPECT_FALSE(result.raised_precision);
    FermionField image = exact.make_field();
    exact.apply(image, x, Dagger::No);
    EXPECT_LE(relative_error(image, b), 1e-9) << result.failure;
    return result.iterations;
  }
  // A few steps of GCR, which are not linear in the source.
  static Approximation rough(const SchurSystem& system, const SchurSystem& inner, int steps) {
    return [&, steps](FermionField& x, const FermionField& b) {
      FermionField source = system.make_field();
      FermionField solution = system.make_field();
      copy(source, b);
      EXPECT_LT(solve(system, inner, solution, source, {.max_iterations = steps, .method = Method::Gcr}).residual, 1);
      copy(x, solution);
    };
  }

  GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  SchurSystem exact{make_operator(gauge, Clover{}, {.rhs = 2})};
  SchurSystem sloppy{make_operator(gauge, Clover{}, {.precision = Precision::Single, .rhs = 2})};
  FermionField b = exact.make_field();
};

TEST_F(Parts, ANonlinearPreconditionerSavesMostIterations) {
  EXPECT_LT(4 * iterations({}, {.preconditioner = rough(exact, sloppy, 10)}), iterations({.method = Method::Gcr}, {}));
}

TEST_F(Parts, AFirstGuessSavesIterationsOfEveryMethod) {
  for (const Method method : krylov_methods())
    EXPECT_LT(iterations({.method = method}, {.first_guess = rough(exact, sloppy, 30)}),
              iterations({.method = method}, {}));
}

TEST_F(Parts, AUselessPreconditionerGivesWayToCg) {
  FermionField x = exact.make_field();
  const Approximation zero = [](FermionField& z, const FermionField&) { fill_zero(z); };
  EXPECT_GT(iterations({}, {.preconditioner = zero}, true), iterations({.method = Method::Cg}, {}));
  EXPECT_THAT([&] { return solve(exact, sloppy, x, b, {.method = Method::Cg}, {.preconditioner = zero}); },
              refuses("preconditioner"));
}

// Large enough for a GPU to choose compressed links.
TEST(AutomaticPrecision, TakesLinksThatCannotBeCompressedOrNarrowed) {
  const Lattice lattice(MPI_COMM_WORLD, {8, 8, 8, 16});
  const GaugeField haar = random_gauge(lattice, gauge_seed);
  const auto scaled = [&](double factor) {
    return make_gauge(lattice,
                      [&, links = host_links(haar)](const Coordinates& x, int mu) { return factor * links(x, mu); });
  };
  const auto sloppy_on = [](const Solver& solver, const GaugeField& gauge) {
    const Operator dirac = make_operator(gauge, Wilson{}, {.rhs = 10});
    const FermionField b = random_field(dirac);
    FermionField x = solver.make_field();
    const SolveResult result = solver.solve(x, b);
    EXPECT_LE(relative_error(applied(dirac, x, {Form::Full, Dagger::No}), b), 1e-9) << result.failure;
    return result.sloppy;
  };
  Solver solver(haar, Wilson{}, {.rhs = 10});
  EXPECT_NE(sloppy_on(solver, haar), Precision::Double);
  for (const double factor : {0.7, 1e-60}) {
    const GaugeField gauge = scaled(factor);
    solver.set_links(gauge);
    EXPECT_EQ(sloppy_on(solver, gauge) == Precision::Double, factor < 1e-32);
    EXPECT_EQ(sloppy_on(Solver(gauge, Wilson{}, {.rhs = 10}), gauge) == Precision::Double, factor < 1e-32);
  }
}

TEST(Limits, ChangeBetweenSolves) {
  Solver solver(small_gauge(), Clover{});
  FermionField b = solver.make_field();
  FermionField x = solver.make_field();
  fill_random(b, field_seed);
  solver.set_limits(1e-4, 1000);
  EXPECT_THAT(solver.solve(x, b).residual, testing::AllOf(testing::Gt(1e-7), testing::Le(1e-4)));
  solver.set_limits(1e-12, 3);
  EXPECT_THAT([&] { solver.set_limits(0, 1000); }, refuses("tolerance"));
  EXPECT_EQ(solver.solve(x, b).iterations, 3);
}

TEST(VectorAlgebra, MixesPrecisions) {
  const Lattice lattice(MPI_COMM_WORLD, {4, 4, 4, 8});
  for (const Precision first : precisions) {
    for (const Precision second : precisions) {
      FermionField x(lattice, {}, first);
      FermionField y(lattice, {}, second);
      fill_random(x, 1);
      fill_random(y, 2);
      const Vector left = values_of(x);
      Vector right = values_of(y);
      Complex product = 0;
      for (std::size_t i = 0; i < left.size(); ++i) {
        product += std::conj(left[i]) * right[i];
        right[i] = Complex(2, 1) * left[i] - right[i];
      }
      const double bound = tolerance(std::max(first, second), Reconstruct::Eighteen);
      EXPECT_LE(std::abs(inner_product(x, y) - product), bound * std::abs(product));
      axpby(Complex(2, 1), x, -1, y);
      EXPECT_LE(relative_error(values_of(y), right), bound);
    }
  }
}

class Restart : public testing::TestWithParam<Method> {
 protected:
  SolveResult solve_from(FermionField& x, int max_iterations) const {
    const SolverOptions options = {.max_iterations = max_iterations, .method = GetParam(), .sloppy = Precision::Half};
    return alone(Solver(gauge, action, {}, options).solve_from(x, b));
  }
  double residual(const FermionField& x) const { return reference_residual(gauge, {action, Form::Full}, x, b); }

  GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
  Clover action = {.kappa = 0.125};
  Operator dirac = make_operator(gauge, action);
  FermionField b = random_field(dirac);
};

TEST_P(Restart, NeverLeavesAWorseSolutionAndEndsConverged) {
  FermionField x = dirac.make_field();
  double last = 1;
  for (const int iterations : {1, 1, 2, 3, 5, 20}) {
    EXPECT_FALSE(solve_from(x, iterations).converged);
    EXPECT_LE(residual(x), last);
    last = residual(x);
  }
  EXPECT_LT(last, 0.1);
  EXPECT_TRUE(solve_from(x, 1000).converged);
  EXPECT_LE(residual(x), 1e-10);
  EXPECT_EQ(solve_from(x, 1000).iterations, 0);
}

TEST_P(Restart, AGuessThatIsNotFiniteGivesWayToZero) {
  FermionField x = dirac.make_field();
  assign(x, [](const Coordinates&) { return Vector(12, std::nan("")); });
  EXPECT_TRUE(solve_from(x, 1000).converged);
  EXPECT_LE(residual(x), 1e-10);
}

TEST_P(Restart, TwoRunsGiveTheSameBits) {
  FermionField x = dirac.make_field();
  FermionField y = dirac.make_field();
  EXPECT_EQ(solve_from(x, 1000).iterations, solve_from(y, 1000).iterations);
  EXPECT_EQ(values_of(x), values_of(y));
}

INSTANTIATE_TEST_SUITE_P(Solvers, Restart, testing::ValuesIn(krylov_methods()));

// Both forms of Cg must take up their recurrence where an update found it.
TEST(ReliableUpdates, KeepHalfPrecisionCloseToDoubleOnAThermalisedField) {
  const GaugeField gauge = quenched_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, 1, {.beta = 5.3, .updates = 10});
  for (const Action& action : {Action(Staggered{.mass = 0.05}), Action(Wilson{.kappa = 0.165})}) {
    const auto iterations = [&](Precision sloppy) {
      const Solver solver(gauge, action, {}, {.method = Method::Cg, .sloppy = sloppy});
      FermionField b = solver.make_field();
      FermionField x = solver.make_field();
      fill_random(b, field_seed);
      const SolveResult result = alone(solver.solve(x, b));
      EXPECT_TRUE(result.converged);
      return result.iterations;
    };
    EXPECT_LE(iterations(Precision::Half), 1.15 * iterations(Precision::Double)) << name(action);
  }
}

// One eigenvalue lies far below the rest, and a direction that loses it at a reliable update must find it again.
// One source's count scatters by a sixth at the lighter mass, so four are added up.
TEST(ReliableUpdates, CostFewIterationsAtALightMass) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {8, 8, 8, 8}}, gauge_seed);
  for (const auto& [mass, most] : {std::pair(0.01, 1.25), {0.002, 2.3}}) {
    const auto iterations = [&, mass = mass](Precision sloppy) {
      const Solver solver(gauge, Staggered{.mass = mass}, {.time_boundary = TimeBoundary::Periodic},
                          {.tolerance = 1e-6, .sloppy = sloppy});
      FermionField b = solver.make_field();
      FermionField x = solver.make_field();
      int sum = 0;
      for (int source = 0; source < 4; ++source) {
        fill_random(b, field_seed + 100 * source);
        sum += alone(solver.solve(x, b)).iterations;
      }
      return sum;
    };
    EXPECT_LE(iterations(Precision::Single), most * iterations(Precision::Double)) << mass;
  }
}

// A wall source spans few eigenvectors of the free operator, and BiCGStab's recurrence then divides by almost zero.
TEST(DefaultMethod, SolvesAWallSourceOnUnitLinks) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 8}});
  for (const Precision sloppy : precisions) {
    const Solver solver(unit, Wilson{}, {}, {.sloppy = sloppy});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    assign(b, [](const Coordinates& site) {
      Vector values(12);
      values[0] = site[3] == 0 ? 1 : 0;
      return values;
    });
    EXPECT_EQ(solver.solve(x, b).failure, "") << name(sloppy);
    EXPECT_LE(reference_residual(unit, {Wilson{}, Form::Full}, x, b), 1e-10) << name(sloppy);
  }
}

// Far beyond the critical kappa, the spectrum surrounds the origin.
TEST(DefaultMethod, GoesOnWithCgWhenBiCgStabStalls) {
  const GaugeField gauge = weak_gauge({MPI_COMM_WORLD, {4, 4, 4, 4}}, gauge_seed);
  const Wilson action = {.kappa = 0.4};
  const Solver solver(gauge, action, {}, {.sloppy = Precision::Single});
  FermionField b = solver.make_field();
  FermionField x = solver.make_field();
  fill_random(b, field_seed);
  const SolveResult result = solver.solve(x, b);
  EXPECT_TRUE(result.changed_method);
  EXPECT_LE(reference_residual(gauge, {action, Form::Full}, x, b), 1e-10) << result.failure;
}

}  // namespace
}  // namespace kdslash::test
