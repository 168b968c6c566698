// The eigensolver, and deflation.
#include <numbers>

#include "kdslash/krylov.hpp"
#include "kdslash/plan.hpp"
#include "residual.hpp"

namespace kdslash::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

void expect_orthonormal(const Modes& modes) {
  for (std::size_t j = 0; j < modes.vectors.size(); ++j) {
    for (std::size_t k = 0; k <= j; ++k)
      EXPECT_NEAR(std::abs(inner_product(modes.vectors[j], modes.vectors[k])), j == k ? 1 : 0, 1e-12);
  }
}

// |A v - λ v| under the CPU reference.
double reference_mode_residual(const GaugeField& gauge, Application application, const FermionField& v, double value) {
  reference::Field product = reference_product(gauge, application, host_field(v));
  application.dagger = Dagger::Yes;
  if (application.form == Form::Full || v.shape().spins > 1) product = reference_product(gauge, application, product);
  const Vector left = values_of(gauge.lattice().global(), product), right = values_of(v);
  double square = 0;
  for (std::size_t i = 0; i < left.size(); ++i) square += std::norm(left[i] - value * right[i]);
  return std::sqrt(square);
}

class LowModes : public ActionTest {
 protected:
  GaugeField gauge = random_gauge({MPI_COMM_WORLD, {4, 4, 4, 4 * world_ranks()}}, gauge_seed);
  Action action = with_links(GetParam(), gauge);
};

TEST_P(LowModes, AreOrthonormalAndMeetTheirResidualsUnderTheReference) {
  // Each form and parity on one number of ranks.
  const bool full = world_ranks() == 1 && takes_sources(action);
  const Form form = full ? Form::Full : Form::Schur;
  const OperatorOptions options = {.parity = world_ranks() == 1 ? Sites::Even : Sites::Odd};
  const Modes modes = lowest_modes(gauge, action, {.count = 3, .tolerance = 1e-8}, form, options);
  ASSERT_TRUE(modes.converged) << modes.failure;
  EXPECT_TRUE(std::ranges::is_sorted(modes.eigenvalues));
  expect_orthonormal(modes);
  for (const int i : {0, 2}) {
    const double residual = reference_mode_residual(gauge, application_of(action, form, Dagger::No, options),
                                                    modes.vectors[i], modes.eigenvalues[i]);
    EXPECT_LE(residual, 1e-8);
    EXPECT_NEAR(modes.residuals[i], residual, 1e-12);
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, LowModes, testing::ValuesIn(actions_where(is_solvable)), action_label);

// The eigenvalue of each momentum, `copies` times.
std::vector<double> free_spectrum(const Extents& extents, int copies, const auto& of_momentum) {
  std::vector<double> values;
  for (const Coordinates& n : all_sites(extents)) {
    std::array<double, 4> p = {};
    for (int mu = 0; mu < 4; ++mu) p[mu] = (2 * n[mu] + (mu == 3 ? 1 : 0)) * std::numbers::pi / extents[mu];
    values.insert(values.end(), copies, of_momentum(p));
  }
  std::ranges::sort(values);
  return values;
}

// The first 24 are equal, and so are the next 144.
TEST(UnitLinks, NoWilsonModeIsMissed) {
  const Extents extents = {4, 4, 4, 4};
  const std::vector<double> exact = free_spectrum(extents, 12, [](const std::array<double, 4>& p) {
    double real = 1, square = 0;
    for (const double component : p) {
      real -= 0.24 * std::cos(component);
      square += std::pow(0.24 * std::sin(component), 2);
    }
    return real * real + square;
  });
  for (const int count : {2, 27}) {
    const Modes modes =
        lowest_modes(GaugeField({MPI_COMM_WORLD, extents}), Wilson{.kappa = 0.12}, {.count = count}, Form::Full);
    ASSERT_TRUE(modes.converged) << modes.failure;
    EXPECT_THAT(modes.eigenvalues, Pointwise(DoubleNear(1e-10), std::vector(exact.begin(), exact.begin() + count)));
    expect_orthonormal(modes);
  }
}

TEST(UnitLinks, NoStaggeredModeIsMissedUpToTheWholeSpace) {
  const Extents extents = {4, 2, 2, 4};
  const std::vector<double> exact = free_spectrum(extents, 3, [](const std::array<double, 4>& p) {
    double sum = 0;
    for (const double component : p) sum += 4 * std::pow(std::sin(component), 2);
    return sum;
  });
  const GaugeField unit({MPI_COMM_WORLD, extents});
  for (const int count : {1, 47, 49, 96}) {
    const Modes modes = lowest_modes(unit, Staggered{.mass = 0}, {.count = count});
    ASSERT_TRUE(modes.converged) << modes.failure;
    // One parity has every second one.
    for (int i = 0; i < count; ++i) EXPECT_NEAR(modes.eigenvalues[i], exact[2 * i], 1e-10);
  }
  EXPECT_THAT([&] { return lowest_modes(unit, Staggered{}, {.count = 97}); }, refuses("count is 97.* only 96"));
}

// Multiplies each number by a real of its own, so it is not positive.
class Diagonal : public LinearOperator {
 public:
  explicit Diagonal(const Lattice& lattice) : lattice_(lattice) {}

  FermionField make_field() const override { return {lattice_, {.spins = 1, .colours = 2}, Precision::Double}; }

  void apply(FermionField& out, const FermionField& in, Dagger /*dagger*/) const override {
    Vector values(2 * lattice_.local_volume());
    in.read(0, 0, values);
    for (std::int64_t i = 0; i < std::ssize(values); ++i)
      values[i] *=
          static_cast<double>(reference::site_index(lattice_.global(), lattice_.global_coordinates(i / 2)) - 3);
    out.write(0, 0, values);
  }

 private:
  Lattice lattice_;
};

TEST(OwnOperator, NeedOnlyBeHermitian) {
  const Diagonal diagonal({MPI_COMM_WORLD, {2, 2, 4, 4}});
  const Modes modes = lowest_modes(diagonal, diagonal, {.count = 9});
  ASSERT_TRUE(modes.converged) << modes.failure;
  EXPECT_THAT(modes.eigenvalues, Pointwise(DoubleNear(1e-10), std::vector<double>{-3, -3, -2, -2, -1, -1, 0, 0, 1}));
}

class Thermalised : public testing::Test {
 protected:
  SolveResult solve(const Solver& solver, const Action& action, Dagger dagger = Dagger::No,
                    const GaugeField* links = nullptr) const {
    FermionField b = solver.make_field();
    FermionField x = solver.make_field();
    fill_random(b, field_seed);
    const SolveResult result = alone(solver.solve(x, b, dagger));
    const Application full = {
        .action = action, .form = Form::Full, .dagger = dagger, .rhs = b.shape().slices / field_shape(action).slices};
    EXPECT_LE(reference_residual(links != nullptr ? *links : gauge, full, x, b), 1e-10) << result.failure;
    return result;
  }

  int plain_iterations(const Action& action, Dagger dagger = Dagger::No, int rhs = 1) const {
    return solve(Solver(gauge, action, {.rhs = rhs}, {.method = Method::Cg}), action, dagger).iterations;
  }

  GaugeField gauge = quenched_gauge({MPI_COMM_WORLD, {4, 4, 4, 8}}, 1, {.beta = 5.3, .updates = 10});
  Staggered light = {.mass = 0.01};
};

TEST_F(Thermalised, EveryPrecisionAndCompressionFindsTheSameModes) {
  const Modes exact = lowest_modes(gauge, light, {.count = 5, .sloppy = Precision::Double});
  for (const Storage storage : three_storages) {
    const Modes modes = lowest_modes(gauge, light, {.count = 5, .sloppy = storage.precision}, Form::Schur,
                                     {.reconstruct = storage.reconstruct});
    ASSERT_TRUE(modes.converged) << modes.failure;
    EXPECT_THAT(modes.eigenvalues, Pointwise(DoubleNear(1e-12), exact.eigenvalues));
  }
}

TEST_F(Thermalised, ASearchThatCannotConvergeSaysWhy) {
  EXPECT_THAT(lowest_modes(gauge, light, {.max_iterations = 20}).failure, testing::HasSubstr("limit of 20"));
  const Modes modes = lowest_modes(gauge, light, {.count = 2, .tolerance = 1e-20});
  EXPECT_FALSE(modes.converged);
  EXPECT_THAT(modes.failure, testing::HasSubstr("stopped falling"));
}

TEST_F(Thermalised, DeflationSavesIterationsOfTheOperatorAndItsAdjoint) {
  for (const Action& action : {Action(light), Action(Clover{.kappa = 0.15, .csw = 1})}) {
    const Solver solver(gauge, action, {.rhs = 2, .temporal_gauge = true}, {.deflate = 24});
    for (const Dagger dagger : daggers) {
      const SolveResult result = solve(solver, action, dagger);
      EXPECT_LT(result.iterations, 0.7 * plain_iterations(action, dagger, 2)) << name(action);
      EXPECT_GT(result.setup_seconds, 0);
    }
  }
}

TEST_F(Thermalised, ModesOfTheSchurFormServeASolverThatWouldIterateOnAnother) {
  for (const Action& action : {Action(Clover{.kappa = 0.15, .csw = 1}), Action(varying_mobius(2))}) {
    const Modes modes = lowest_modes(gauge, action, {.count = 4, .tolerance = 1e-5});
    const SolveResult result = solve(Solver(gauge, action, {}, {.modes = modes}), action);
    EXPECT_EQ(result.setup_seconds, 0);
  }
}

TEST_F(Thermalised, OneSetOfStaggeredModesServesEveryMassAndShift) {
  const Modes modes = lowest_modes(gauge, Staggered{.mass = 0}, {.count = 24, .tolerance = 1e-6});
  Solver solver(gauge, Staggered{.mass = 0.3}, {}, {.modes = modes});
  solver.set_parameters(gauge, light);
  const SolveResult one = solve(solver, light);
  EXPECT_LT(one.iterations, 0.7 * plain_iterations(light));
  EXPECT_EQ(one.setup_seconds, 0);

  const std::vector masses = {0.01, 0.03, 0.5};
  for (const auto make : {MultiSolver::for_masses, MultiSolver::for_shifts}) {
    const bool shifts = make == MultiSolver::for_shifts;
    const auto lightest_iterations = [&](const SolverOptions& options) {
      const MultiSolver several =
          make(gauge, light, shifts ? std::vector{0.0, 0.003, 1.0} : masses, {.rhs = 2}, options);
      FermionField b = several.make_field();
      fill_random(b, field_seed);
      std::vector x = {several.make_field(), several.make_field(), several.make_field()};
      const SolveResult result = alone(several.solve(x, b));
      EXPECT_TRUE(result.converged) << result.failure;
      for (int j = 0; j < (shifts ? 1 : 3); ++j) {
        const Application solved = {
            .action = Staggered{.mass = masses[j]}, .form = shifts ? Form::Schur : Form::Full, .rhs = 2};
        EXPECT_LE(reference_residual(gauge, solved, x[j], b.part(shifts ? Sites::Even : Sites::All)), 1e-10);
      }
      return result.sources.front().iterations;
    };
    EXPECT_LT(lightest_iterations({.modes = modes}), 0.7 * lightest_iterations({}));
  }
}

TEST_F(Thermalised, ModesOfOtherLinksAreRefusedOrFoundAnew) {
  Solver solver(gauge, light, {}, {.deflate = 8});
  const Modes kept = solver.modes();
  const GaugeField other = random_gauge(gauge.lattice(), gauge_seed);
  const auto refused = refuses("modes are not the modes");
  EXPECT_THAT([&] { Solver(other, light, {}, {.modes = kept}); }, refused);
  EXPECT_THAT([&] { Solver(gauge, Wilson{}, {}, {.modes = kept}); }, refused);
  EXPECT_THAT([&] { Solver(gauge, light, {.parity = Sites::Odd}, {.modes = kept}); }, refused);
  solver.set_links(other);
  EXPECT_TRUE(solve(solver, light, Dagger::No, &other).converged);
  EXPECT_NE(solver.modes().eigenvalues, kept.eigenvalues);
  EXPECT_TRUE(solve(Solver(gauge, light, {}, {.modes = kept}), light).converged);
}

TEST_F(Thermalised, ModesThatPassTheCheckButAreWrongOnlyCostTime) {
  Modes modes = lowest_modes(gauge, light, {.count = 4});
  modes.vectors[1] = modes.vectors[0];
  fill_random(modes.vectors[2], 5);
  modes.residuals[2] = 1e9;
  EXPECT_TRUE(solve(Solver(gauge, light, {}, {.modes = modes}), light).converged);
}

}  // namespace
}  // namespace kdslash::test
