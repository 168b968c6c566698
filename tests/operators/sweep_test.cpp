// Both hops of a Schur form in one kernel, which CUDA has on lattices that are larger than its cache.
#include <random>

#include "support.hpp"
#include "tuning/sweep_shape.hpp"

namespace kdslash::test {
namespace {

// The shares that hold a site of a plane.
std::vector<int> shares_on(int plane, int plane_sites, int share_sites) {
  std::vector<int> shares;
  for (int site = plane * plane_sites; site < (plane + 1) * plane_sites; ++site) shares.push_back(site / share_sites);
  return shares;
}

// If a task came before one that it waits for, a GPU would hang; and if it named too few planes, it would read stale
// sites.
TEST(SweepOrder, HasEveryShareOnceAndAfterAllThatItReads) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 200; ++trial) {
    const Point extents = {2 * up_to(4), 2 * up_to(4), 2 * up_to(5), 2 * up_to(5)};
    const int plane = extents.x / 2 * extents.y, sites = plane * extents.z * extents.t;
    const SweepShape shape = {up_to(plane), up_to(12), up_to(3) == 1 ? 0 : up_to(50)};
    std::set<int> firsts, seconds;
    for (const SweepTask& task : sweep_tasks(extents, shape)) {
      ASSERT_TRUE((task.second == 1 ? seconds : firsts).insert(task.share).second);
      const int begin = task.share * shape.groups_per_team, end = std::min(begin + shape.groups_per_team, sites);
      ASSERT_EQ(std::pair(task.first_plane, task.first_plane + task.planes - 1),
                std::pair(begin / plane, (end - 1) / plane));
      for (int i = 0; i < task.second * task.planes * planes_around; ++i) {
        const int own = task.first_plane + i / planes_around, number = i % planes_around;
        const int z = (own + std::array{0, 1, -1, 0, 0}.at(number) + extents.z) % extents.z;
        const int t = (own / extents.z + std::array{0, 0, 0, 1, -1}.at(number) + extents.t) % extents.t;
        ASSERT_EQ(plane_around(own, number, extents.z, extents.t), z + extents.z * t);
        for (const int share : shares_on(z + extents.z * t, plane, shape.groups_per_team))
          ASSERT_TRUE(firsts.contains(share));
      }
    }
    EXPECT_EQ(seconds, firsts);
    EXPECT_EQ(std::ssize(firsts), (sites + shape.groups_per_team - 1) / shape.groups_per_team);
  }
}

class Sweep : public ActionTest {
 protected:
  static constexpr std::array swept = {Precision::Double, Precision::Single};

  void SetUp() override {
    if (!DeviceTraits::sweeps) GTEST_SKIP() << "this back end has no sweep";
  }

  // A plane holds no whole number of teams.
  static GaugeField links(const LatticeOptions& options = {}) {
    return random_gauge({MPI_COMM_WORLD, {26, 22, 24, 28}, options}, gauge_seed);
  }

  // Each result is made from the last, so that a stale site cannot pass for a fresh one.
  static FermionField third_power(const Operator& dirac, Variant variant) {
    FermionField a = random_field(dirac, field_seed, dirac.options().parity), b = dirac.make_field(a.sites());
    for (int i = 0; i < 3; ++i, std::swap(a, b)) dirac.apply(b, a, variant.form, variant.dagger);
    return a;
  }

  // Of the first source, on any lattices of these extents.
  static Vector first_source(const FermionField& field) {
    Vector values(field.lattice().local_volume() * 12);
    field.read(0, 0, values);
    return values;
  }
};

// A lattice with a halo has no sweep.
TEST_P(Sweep, AgreesWithTwoPassesAtEverySiteWhateverTheTunerChooses) {
  const GaugeField whole = links(), split = links({.partition = {false, true}});
  for (const Precision precision : swept) {
    const bool single = precision == Precision::Single;
    const Variant variant = {single ? Form::Schur : Form::SchurSym, single ? Dagger::Yes : Dagger::No};
    OperatorOptions options = {.precision = precision,
                               .reconstruct = Reconstruct::Twelve,
                               .temporal_gauge = precision == Precision::Double,
                               .parity = single ? Sites::Odd : Sites::Even};
    const Operator dirac = make_operator(whole, GetParam(), options);
    const Vector found = first_source(third_power(dirac, variant));
    EXPECT_LE(relative_error(found, first_source(third_power(make_operator(split, GetParam(), options), variant))),
              3 * dirac.tolerance())
        << name(precision);
    options.tuner = Tuner();
    EXPECT_EQ(relative_error(first_source(third_power(make_operator(whole, GetParam(), options), variant)), found), 0)
        << name(precision);
  }
}

// Nor have three sources. Their kernel folds the anisotropy into the links, which rounds unless it is a power of two.
TEST_P(Sweep, WithUncompressedLinksHasTheBitsOfTwoPasses) {
  const GaugeField gauge = links();
  for (const Precision precision : swept) {
    const auto result = [&](int rhs) {
      const Operator dirac = make_operator(gauge, GetParam(), {.precision = precision, .rhs = rhs});
      return first_source(third_power(dirac, {Form::SchurSym, Dagger::No}));
    };
    EXPECT_EQ(relative_error(result(1), result(3)), 0) << name(precision);
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, Sweep, testing::Values(Wilson{}, TwistedMass{.mu = 0.1, .anisotropy = 0.5}),
                         action_label);

}  // namespace
}  // namespace kdslash::test
