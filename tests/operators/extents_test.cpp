// Any even extents. On a host they decide how sites are dealt to the lanes of a vector.
#include <random>

#include "support.hpp"

namespace kdslash::test {
namespace {

using AnyExtents = ActionTest;

TEST_P(AnyExtents, AgreeWithTheReferenceUnderAnySplitAndBoundary) {
  std::mt19937_64 random(gauge_seed + GetParam().index());
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const int least = is_improved(GetParam()) ? 4 : 2;
  for (int trial = 0; trial < 6; ++trial) {
    Extents local = {};
    LatticeOptions split;
    OperatorOptions options;
    do {
      for (int& extent : local) extent = least + 2 * below(5);
    } while (volume(local) > 1600);
    for (int axis = 0; axis < 4; ++axis) {
      split.partition.at(axis) = below(2) == 0;
      options.boundary_phase.at(axis) = std::array{0.0, 1.0, 0.3}.at(below(3));
    }
    const Lattice lattice = lattice_of_parts(local, grid_along(below(4)), split);
    expect_agreement(lattice, GetParam(), two_variants(GetParam()), three_storages, options);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, AnyExtents, testing::ValuesIn(all_actions()), action_label);

}  // namespace
}  // namespace kdslash::test
