// Sources, shifts and masses that iterate together, each judged by the CPU reference.
#include "kdslash/solver.hpp"
#include "operators/actions/description.hpp"
#include "residual.hpp"

namespace kdslash::test {
namespace {

constexpr double default_tolerance = 1e-10;

class Together : public ActionTest {
 protected:
  template <class AnySolver>
  static std::vector<FermionField> fields(const AnySolver& solver, std::size_t count) {
    std::vector<FermionField> made;
    while (made.size() < count) made.push_back(solver.make_field());
    return made;
  }

  // Multiplies each slice by its factor.
  static void scale_slices(FermionField& field, const std::vector<double>& factors) {
    const std::size_t numbers = field.shape().numbers_per_slice();
    assign(field, [&, values = host_field(field)](const Coordinates& x) {
      Vector site = values(x);
      for (std::size_t i = 0; i < site.size(); ++i) site[i] *= factors[i / numbers];
      return site;
    });
  }

  GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, gauge_seed);
};

using Sources = Together;

TEST_P(Sources, OneThatIsZeroTinyOrFinishedDoesNotDisturbTheRest) {
  for (const Method method : {Method::Cg, Method::BiCgStab}) {
    const Solver solver(gauge, GetParam(), {.rhs = 4}, {.method = method, .sloppy = Precision::Half});
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    scale_slices(b, {1, 0, 1e-90, 1});
    const Application full = {.action = GetParam(), .form = Form::Full, .rhs = 4};
    const SolveResult first = alone(solver.solve(x, b));
    ASSERT_TRUE(first.converged) << first.failure;
    EXPECT_LE(reference_residual(gauge, full, x, b), default_tolerance);
    EXPECT_EQ(first.sources.at(1).iterations, 0);

    scale_slices(x, {1, 1, 1, 0});
    const SolveResult second = alone(solver.solve_from(x, b));
    EXPECT_LE(reference_residual(gauge, full, x, b), default_tolerance);
    EXPECT_EQ(second.sources.at(0).iterations, 0);
    EXPECT_EQ(second.iterations, second.sources.at(3).iterations);
    // BiCGStab's count is sensitive to rounding.
    if (method == Method::Cg) {
      EXPECT_NEAR(second.iterations, first.sources.at(3).iterations, 2);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Solvers, Sources, testing::ValuesIn(actions_where([](const Action& action) {
                           return is_solvable(action) && takes_sources(action) && has_method(action, Method::BiCgStab);
                         })),
                         action_label);

using Shifts = Together;

TEST_P(Shifts, EachMeetsTheTolerance) {
  const std::vector<double> shifts = {0.3, 0, 25};
  const Extents& extents = gauge.lattice().global();
  const Action action = with_links(GetParam(), gauge);
  const bool staggered = field_shape(action, 1).spins == 1;
  for (const Precision sloppy : precisions) {
    const bool odd = sloppy == Precision::Single;
    const OperatorOptions options = {.rhs = odd && takes_sources(action) ? 2 : 1,
                                     .parity = odd ? Sites::Odd : Sites::Even};
    const auto solver = MultiSolver::for_shifts(gauge, action, shifts, options, {.sloppy = sloppy});
    FermionField b = solver.make_field();
    FermionField sites = b.part(options.parity);
    fill_random(sites, field_seed);
    std::vector<FermionField> x = fields(solver, shifts.size());
    const SolveResult result = alone(solver.solve(x, b));
    EXPECT_TRUE(result.converged) << result.failure;
    ASSERT_EQ(result.sources.size(), shifts.size() * options.rhs);

    for (std::size_t j = 0; j < shifts.size(); ++j) {
      Application schur = {.action = action, .form = Form::Schur, .rhs = options.rhs, .parity = options.parity};
      reference::Field image = reference::memoised<Vector>(extents, reference_product(gauge, schur, host_field(x[j])));
      schur.dagger = Dagger::Yes;
      Vector product = values_of(extents, staggered ? image : reference_product(gauge, schur, image));
      const Vector solution = values_of(x[j]);
      for (std::size_t i = 0; i < product.size(); ++i) product[i] += shifts[j] * solution[i];
      EXPECT_LE(worst_residual(product, b, options.rhs), default_tolerance) << name(sloppy) << ", shift " << shifts[j];
    }
  }
}

// Refinement would repair a wrong recurrence. In double it has nothing to do, so every step is one of the shared run.
TEST_P(Shifts, TheSharedRunAloneReachesEachOfTheirTolerances) {
  int steps = 0;
  const Solver solver(gauge, with_links(GetParam(), gauge), {},
                      {.sloppy = Precision::Double, .progress = [&](int, double) { ++steps; }});
  FermionField b = solver.make_field();
  fill_random(b, field_seed);
  std::vector<FermionField> x = fields(solver, 3);
  const SolveTask task = {.shifts = {0.3, 0.01, 2}, .tolerances = {1e-8, 1e-10, 1e-4}};
  const SolveResult result = alone(solver.solve(x, b, task));
  EXPECT_EQ(steps, result.sources.at(1).iterations);
  for (int j = 0; j < 3; ++j) {
    EXPECT_LE(result.sources.at(j).residual, task.tolerances[j]);
    EXPECT_GT(result.sources.at(j).residual, 1e-2 * task.tolerances[j]);
  }
}

INSTANTIATE_TEST_SUITE_P(Solvers, Shifts, testing::ValuesIn(actions_where(is_solvable)), action_label);

using Masses = Together;

TEST_P(Masses, EachMeetsTheTolerance) {
  const std::vector<double> masses = {0.5, 0.05, 4, -0.2};
  const Action action = with_links(GetParam(), gauge);
  for (const Precision sloppy : precisions) {
    const int rhs = sloppy == Precision::Single ? 2 : 1;
    const auto solver = MultiSolver::for_masses(gauge, action, masses, {.rhs = rhs}, {.sloppy = sloppy});
    FermionField b = solver.make_field();
    fill_random(b, field_seed);
    std::vector<FermionField> x = fields(solver, masses.size());
    const SolveResult result = alone(solver.solve(x, b));
    EXPECT_TRUE(result.converged) << result.failure;
    for (std::size_t j = 0; j < masses.size(); ++j) {
      const Application full = {.action = with_mass(action, masses[j]), .form = Form::Full, .rhs = rhs};
      EXPECT_LE(reference_residual(gauge, full, x[j], b), default_tolerance) << name(sloppy) << ", mass " << masses[j];
    }
  }
}

TEST_P(Masses, GiveThePionsOfEachAlone) {
  const std::vector<double> masses = {0.3, 0.9};
  const std::vector<PionResult> pions = pion_correlators(gauge, GetParam(), {.masses = masses});
  for (std::size_t j = 0; j < masses.size(); ++j) {
    const PionResult own = pion_correlator(gauge, with_mass(GetParam(), masses[j]));
    EXPECT_LE(relative_error(pions.at(j).correlator, own.correlator), 1e-9);
  }
}

TEST_P(Masses, ChangeWithEachCallAndWithTheLinks) {
  const Action action = with_mass(GetParam(), 0.7);
  Solver solver(weak_gauge(gauge.lattice(), gauge_seed), action, {.temporal_gauge = takes_temporal_gauge(action)});
  FermionField b = solver.make_field();
  fill_random(b, field_seed);
  std::vector<FermionField> x = fields(solver, 2);
  EXPECT_TRUE(solver.solve(x, b, {.masses = {0.2, 0.4}}).converged);
  solver.set_links(gauge);
  for (const std::vector<double>& masses : {std::vector{0.3, 0.6}, {0.9, 0.25}, {0.5}, {}}) {
    const SolveTask task = {.masses = masses};
    EXPECT_TRUE(alone(solver.solve(std::span(x).first(task.solutions()), b, task)).converged);
    for (int j = 0; j < task.solutions(); ++j) {
      const Action solved = masses.empty() ? action : with_mass(action, masses[j]);
      EXPECT_LE(reference_residual(gauge, {solved, Form::Full}, x[j], b), default_tolerance);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Solvers, Masses, testing::Values(Staggered{}, ImprovedStaggered{}), action_label);

TEST(MultiSolver, RefusesWhatItCannotSolve) {
  const GaugeField unit({MPI_COMM_WORLD, {4, 4, 4, 4}});
  EXPECT_THAT([&] { MultiSolver::for_shifts(unit, Wilson{}, {}); }, refuses("shift"));
  EXPECT_THAT([&] { MultiSolver::for_shifts(unit, Wilson{}, {1, -1}); }, refuses("shift"));
  EXPECT_THAT([&] { MultiSolver::for_masses(unit, Wilson{}, {0.1}); }, refuses("staggered"));
  EXPECT_THAT([&] { MultiSolver::for_masses(unit, Staggered{}, {0.1, 0}); }, refuses("mass"));

  const Solver solver(unit, Staggered{});
  std::vector x = {solver.make_field(), solver.make_field()};
  const auto solving = [&](const SolveTask& task) {
    return [&, task] { return solver.solve(x, solver.make_field(), task); };
  };
  EXPECT_THAT(solving({.shifts = {1, 2, 3}}), refuses("2 fields"));
  EXPECT_THAT(solving({.shifts = {1, 2}, .tolerances = {1e-3}}), refuses("tolerances"));
  EXPECT_THAT(solving({.shifts = {1}, .masses = {1}}), refuses("do not go together"));
  EXPECT_THAT(solving({.form = Form::Hop}), refuses("form"));
}

}  // namespace
}  // namespace kdslash::test
