// The C interface, against the CPU reference. tests/package builds programs in C against the installed libraries.
#include <malloc.h>
#include <unistd.h>

#include <numeric>

#include "kdslash/kdslash.h"
#include "solvers/residual.hpp"

namespace kdslash::test {
namespace {

using Numbers = std::vector<std::complex<double>>;
using Options = std::vector<const char*>;

#define ASSERT_OK(call) ASSERT_EQ(call, KDS_OK) << kds_message()

kds_array array_of(Numbers& numbers, kds_sites sites = KDS_NATURAL, kds_basis basis = KDS_DEGRAND_ROSSI) {
  return {numbers.data(), numbers.size() * sizeof numbers[0], KDS_DOUBLE, sites, basis, 0, 0};
}

// The ranks lie along t in reverse, so that a lost placement shows.
class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(kds_init());
    const Coordinates place = {0, 0, 0, world_ranks() - 1 - lattice.rank()};
    ASSERT_OK(kds_lattice_create(&c_lattice, MPI_COMM_WORLD, lattice.global().data(), lattice.grid().data(),
                                 place.data(), nullptr));
    Numbers numbers = local_links();
    const kds_array array = array_of(numbers);
    ASSERT_OK(kds_gauge_create(&c_gauge, c_lattice, &array, 1, nullptr));
    links.gauge = c_gauge;
  }

  void TearDown() override {
    kds_lattice_free(c_lattice);
    kds_gauge_free(c_gauge);
  }

  static Lattice reversed() {
    LatticeOptions options;
    for (int rank = 0; rank < world_ranks(); ++rank) options.places.push_back({0, 0, 0, world_ranks() - 1 - rank});
    return lattice_of_parts({4, 4, 6, 4}, grid_along(3), options);
  }

  Numbers local_links() const {
    Numbers numbers(36 * lattice.local_volume());
    gauge.read(0, numbers);
    return numbers;
  }

  // The local sites that an array holds, in its order.
  std::vector<std::int64_t> order_of(kds_sites sites) const {
    std::vector<std::int64_t> order(lattice.local_volume());
    std::iota(order.begin(), order.end(), 0);
    if (sites == KDS_NATURAL) return order;
    const auto odd = std::ranges::stable_partition(order, [&](std::int64_t site) {
      const auto [x, y, z, t] = lattice.global_coordinates(site);
      return (x + y + z + t) % 2 == 0;
    });
    if (sites == KDS_EVEN) order.erase(odd.begin(), order.end());
    if (sites == KDS_ODD) order.erase(order.begin(), odd.begin());
    return order;
  }

  Numbers numbers_of(const FermionField& field, kds_sites sites) const {
    const int count = field.shape().numbers_per_slice();
    Numbers all, slice(count * lattice.local_volume());
    for (int s = 0; s < field.shape().slices; ++s) {
      field.read(s, 0, slice);
      for (const std::int64_t site : order_of(sites))
        all.insert(all.end(), &slice[site * count], &slice[site * count] + count);
    }
    return all;
  }

  FermionField field_of(const Numbers& numbers, kds_sites sites, FieldShape shape) const {
    FermionField field(lattice, shape, Precision::Double);
    const std::size_t count = shape.numbers_per_slice();
    std::size_t next = 0;
    for (int s = 0; s < shape.slices; ++s) {
      for (const std::int64_t site : order_of(sites))
        field.write(s, site, std::span(numbers).subspan(std::exchange(next, next + count), count));
    }
    return field;
  }

  FermionField random_source(FieldShape shape, Sites sites = Sites::All) const {
    FermionField b(lattice, shape, Precision::Double), part = b.part(sites);
    fill_random(part, field_seed);
    return b;
  }

  const Lattice lattice = reversed();
  const GaugeField gauge = weak_gauge(lattice, gauge_seed);
  kds_lattice* c_lattice = nullptr;
  kds_gauge* c_gauge = nullptr;
  kds_links links = {};
};

TEST_F(CInterface, OperatorsTakeArraysOfEachOrderAndChangeInPlace) {
  kds_operator* dirac = nullptr;
  ASSERT_OK(
      kds_operator_create(&dirac, &links, "twisted-clover", Options{"kappa=0.1", "mu=0.2", "rhs=2", nullptr}.data()));
  ASSERT_OK(kds_operator_update(dirac, nullptr, Options{"kappa=0.13", nullptr}.data()));
  const TwistedClover action = {.kappa = 0.13, .mu = 0.2};
  const FermionField in = random_source({.slices = 2});
  for (const auto& [from, to, form] :
       {std::tuple(KDS_NATURAL, KDS_EVEN_ODD, Form::Full), {KDS_EVEN, KDS_ODD, Form::Hop}}) {
    FermionField expected = random_source({.slices = 2});
    assign(expected, reference_product(gauge, application_of(action, form, Dagger::Yes, {.rhs = 2}), host_field(in)));
    Numbers source = numbers_of(in, from), result(numbers_of(in, to).size());
    const kds_array of_source = array_of(source, from), of_result = array_of(result, to);
    ASSERT_OK(kds_operator_apply(dirac, &of_result, &of_source, std::string(name(form)).c_str(), 1));
    EXPECT_LE(relative_error(result, numbers_of(expected, to)), 1e-12);
  }
  kds_operator_free(dirac);
}

TEST_F(CInterface, ACloverTermOfOnesOwnServesInEitherBasis) {
  // Its coefficient differs from any that the solver could have built.
  const Clover action = {.kappa = 0.12, .csw = 1.7};
  const std::vector<double> packed = packed_reference_clover(gauge, action, local_sites(lattice));
  for (const kds_basis basis : {KDS_DEGRAND_ROSSI, KDS_CHIRAL}) {
    // From DeGrand-Rossi to the chiral basis, the blocks change places, and so do their spins, with a sign between
    // those.
    std::vector<double> reals = packed;
    for (std::size_t block = 0; basis == KDS_CHIRAL && block < reals.size() / 36; ++block) {
      const double* const from = &packed[36 * (block ^ 1U)];
      const auto at = [](int row, int column) { return 6 + 2 * (column * (9 - column) / 2 + row - 1); };
      for (int row = 0; row < 6; ++row) {
        reals[36 * block + row] = from[(row + 3) % 6];
        for (int column = 0; column < row; ++column) {
          const int r = (row + 3) % 6, c = (column + 3) % 6;
          reals[36 * block + at(row, column)] = r > c ? from[at(r, c)] : -from[at(c, r)];
          reals[36 * block + at(row, column) + 1] = from[at(std::max(r, c), std::min(r, c)) + 1];
        }
      }
    }
    for (double& real : reals) real *= 4;
    const kds_array array = {reals.data(), reals.size() * sizeof reals[0], KDS_DOUBLE, KDS_NATURAL, basis, 0, 0};
    kds_clover* clover = nullptr;
    EXPECT_EQ(kds_clover_create(&clover, c_lattice, &array, 1), KDS_ERROR);
    EXPECT_THAT(kds_message(), testing::HasSubstr("not 1 + sigma F"));
    ASSERT_OK(kds_clover_create(&clover, c_lattice, &array, 0.25));
    links.clover = clover;
    kds_solver* solver = nullptr;
    ASSERT_OK(kds_solver_create(&solver, &links, "clover", Options{"kappa=0.1", "sloppy=half", nullptr}.data()));
    kds_clover_free(clover);
    ASSERT_OK(kds_solver_update(solver, nullptr, Options{"kappa=0.12", nullptr}.data()));
    const FermionField b = random_source({});
    Numbers source = numbers_of(b, KDS_NATURAL), solution(source.size());
    const kds_array of_b = array_of(source), of_x = array_of(solution);
    ASSERT_OK(kds_solver_solve(solver, &of_x, &of_b, nullptr, nullptr));
    EXPECT_LE(reference_residual(gauge, application_of(action, Form::Full, Dagger::No, {}),
                                 field_of(solution, KDS_NATURAL, {}), b),
              1e-10);
    kds_solver_free(solver);
  }
}

TEST_F(CInterface, SolvesShiftsOfSeveralSourcesOnOneParityAndSaysWhenItFails) {
  kds_solver* solver = nullptr;
  ASSERT_OK(kds_solver_create(&solver, &links, "hisq", Options{"mass=0.1", "rhs=2", "parity=odd", nullptr}.data()));
  const FieldShape shape = {.spins = 1, .slices = 2};
  const FermionField b = random_source(shape, Sites::Odd);
  Numbers source = numbers_of(b, KDS_ODD), light(source.size()), heavy(source.size());
  const kds_array of_b = array_of(source, KDS_ODD);
  const std::array x = {array_of(light, KDS_ODD), array_of(heavy, KDS_ODD)};
  const std::array shifts = {0.0, 0.12}, tolerances = {1e-6, 1e-11};
  std::array<double, 4> residuals = {};
  kds_task task = {0, 0, 0, 2, shifts.data(), tolerances.data(), 0, residuals.data()};
  kds_result result = {};
  ASSERT_OK(kds_solver_solve(solver, x.data(), &of_b, &task, &result));
  // The second shift makes the mass 0.2.
  for (int j = 0; j < 2; ++j) {
    const Application schur =
        application_of(Hisq{.mass = 0.1 * (j + 1)}, Form::Schur, Dagger::No, {.rhs = 2, .parity = Sites::Odd});
    const double residual = reference_residual(gauge, schur, field_of(j == 0 ? light : heavy, KDS_ODD, shape), b);
    EXPECT_LE(residual, tolerances.at(j));
    EXPECT_NEAR(std::max(residuals.at(2 * j), residuals.at(2 * j + 1)), residual, 0.01 * residual);
  }
  task.max_iterations = 3;
  EXPECT_EQ(kds_solver_solve(solver, x.data(), &of_b, &task, &result), KDS_NOT_CONVERGED);
  EXPECT_THAT(kds_message(), testing::HasSubstr("limit of 3 iterations"));
  kds_solver_free(solver);
}

TEST_F(CInterface, ItsModesAreSavedAndLoaded) {
  std::string path = concat(testing::TempDir(), "c_test_", getpid(), ".setup");
  broadcast_text(MPI_COMM_WORLD, 0, path);
  Numbers source = numbers_of(random_source({.spins = 1}), KDS_NATURAL), solution(source.size());
  const kds_array of_b = array_of(source), of_x = array_of(solution);
  std::vector<int> iterations;
  for (const std::string& option : {std::string("deflate=24"), "setup=" + path, std::string("deflate=0")}) {
    kds_solver* solver = nullptr;
    ASSERT_OK(kds_solver_create(&solver, &links, "staggered", Options{"mass=0.01", option.c_str(), nullptr}.data()));
    EXPECT_EQ(kds_solver_save_setup(solver, path.c_str()), option == "deflate=0" ? KDS_ERROR : KDS_OK);
    kds_result result = {};
    ASSERT_OK(kds_solver_solve(solver, &of_x, &of_b, nullptr, &result));
    iterations.push_back(result.iterations);
    kds_solver_free(solver);
  }
  EXPECT_NEAR(iterations[1], iterations[0], 0.05 * iterations[0]);
  EXPECT_LT(iterations[1], iterations[2]);
  if (lattice.rank() == 0) std::filesystem::remove(path);
}

// Each call is wrong on the last rank alone.
TEST_F(CInterface, AFaultOfOneRankIsAnErrorOnAllAndLeaksNothing) {
  const bool faulty = lattice.rank() == world_ranks() - 1;
  kds_operator* dirac = nullptr;
  kds_solver* solver = nullptr;
  ASSERT_OK(kds_operator_create(&dirac, &links, "wilson", nullptr));
  ASSERT_OK(kds_solver_create(&solver, &links, "wilson", nullptr));
  Numbers in(12 * lattice.local_volume(), 1), out = in, numbers = local_links();
  const kds_array good = array_of(in), result = array_of(out), of_links = array_of(numbers);
  kds_array small = good, empty = good, crooked = good;
  small.bytes -= faulty ? 16 : 0;
  empty.data = faulty ? nullptr : good.data;
  crooked.site_stride = faulty ? 200 : 0;
  if (faulty) numbers[5] = NAN;
  const kds_task shifted = {0, 0, 0, faulty ? 1 : 0, nullptr, nullptr, 0, nullptr};
  const auto refused = [](kds_status status, const char* cause) {
    EXPECT_EQ(status, KDS_ERROR) << cause;
    EXPECT_THAT(kds_message(), testing::ContainsRegex(cause));
  };
  const auto make_faults = [&] {
    kds_operator* no_operator = dirac;
    kds_solver* no_solver = nullptr;
    kds_gauge* other = nullptr;
    refused(kds_operator_apply(faulty ? nullptr : dirac, &result, &good, "hop", 0), "the operator is NULL");
    refused(kds_operator_apply(dirac, &result, &small, "hop", 0), "an array has [0-9]+ bytes");
    refused(kds_operator_apply(dirac, &empty, &good, "hop", 0), "data is NULL");
    refused(kds_operator_apply(dirac, &result, &crooked, "hop", 0), "site_stride is 200");
    refused(kds_operator_apply(dirac, &result, &good, faulty ? "hip" : "hop", 0), "hip");
    refused(kds_operator_create(&no_operator, faulty ? nullptr : &links, "wilson", nullptr), "gauge field is NULL");
    EXPECT_EQ(no_operator, nullptr);
    refused(kds_operator_update(dirac, nullptr, Options{faulty ? "kappa" : "kappa=0.1", nullptr}.data()), "NAME=VALUE");
    refused(kds_solver_create(&no_solver, &links, "wilson", Options{faulty ? "kapa=1" : nullptr, nullptr}.data()),
            "kapa");
    refused(kds_solver_solve(faulty ? nullptr : solver, &result, &good, nullptr, nullptr), "the solver is NULL");
    refused(kds_solver_solve(solver, &result, &good, &shifted, nullptr), "shifts is NULL");
    refused(kds_gauge_create(&other, c_lattice, &of_links, faulty ? 3 : 1, nullptr), "1 array or in 4");
    refused(kds_gauge_read(&other, c_lattice, "no such file", nullptr), "no such file");
    ASSERT_OK(kds_gauge_create(&other, c_lattice, &of_links, 1, Options{"stored_phases=all", nullptr}.data()));
    const kds_links not_finite = {other, nullptr, nullptr, nullptr};
    refused(kds_solver_create(&no_solver, &not_finite, "hisq", nullptr), "not finite");
    kds_gauge_free(other);
    refused(kds_finalize(), "free every handle");
  };
  make_faults();
  const std::size_t in_use = mallinfo2().uordblks;
  constexpr int rounds = 20;
  for (int round = 0; round < rounds; ++round) make_faults();
  // MPI's own pools may grow a little. The smallest field has 70 kB.
  EXPECT_LT(mallinfo2().uordblks, in_use + rounds * 20000);
  EXPECT_EQ(kds_solver_solve(solver, &result, &good, nullptr, nullptr), KDS_OK);
  kds_operator_free(dirac);
  kds_solver_free(solver);
}

}  // namespace
}  // namespace kdslash::test
