// Real ranks along each axis. One rank takes the same halo path, as its own neighbour.
#include <bit>

#include "support.hpp"

namespace kdslash::test {
namespace {

Lattice split_along(int axis, const Extents& local) {
  LatticeOptions options;
  options.partition.at(axis) = true;
  return lattice_of_parts(local, grid_along(axis), options);
}

using Split = ActionTest;

// Time is antiperiodic, so along t the sign must appear at the lattice's edge and at no other face.
TEST_P(Split, AgreesAlongEachAxisInEveryStorage) {
  const auto [even_cells, odd_cells] = even_and_odd_cells(GetParam());
  for (int axis = 0; axis < 4; ++axis) {
    expect_agreement(split_along(axis, odd_cells), GetParam(), two_variants(GetParam()), all_storages);
    expect_agreement(split_along(axis, even_cells), GetParam(), {{Form::Full, Dagger::Yes}}, three_storages);
  }
}

TEST_P(Split, AgreesInEveryFormWhereEverySiteIsOnEveryFace) {
  const int least = is_improved(GetParam()) ? 4 : 2;
  const Lattice lattice = lattice_of_parts({least, least, least, least}, grid_along(3), {.partition = all_axes});
  expect_agreement(lattice, GetParam(), all_variants(GetParam()), three_storages);
  expect_agreement(lattice, GetParam(), two_variants(GetParam()), double_storage,
                   {.time_boundary = TimeBoundary::Periodic});
}

// Each set of axes has the ranks along its last.
TEST_P(Split, AgreesUnderEverySetOfAxes) {
  if (world_ranks() != 2) GTEST_SKIP() << "masks_test.cpp has one rank";
  for (unsigned mask = 1; mask < 16; ++mask) {
    LatticeOptions options;
    for (int axis = 0; axis < 4; ++axis) options.partition.at(axis) = (mask >> axis & 1U) != 0;
    const Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid_along(std::bit_width(mask) - 1), options);
    expect_agreement(lattice, GetParam(), {two_variants(GetParam()).back()}, double_storage);
  }
}

INSTANTIATE_TEST_SUITE_P(Halo, Split, testing::ValuesIn(all_actions()), action_label);

TEST(SplitThreeLinkHop, AgreesWhereFacesOverlapMeetOrLeaveAGap) {
  for (int axis = 0; axis < 4; ++axis) {
    for (const int extent : {4, 6, 10}) {
      Extents local = {4, 4, 4, 4};
      local.at(axis) = extent;
      const ImprovedStaggered action;
      expect_agreement(split_along(axis, local), action, two_variants(action), three_storages);
    }
  }
}

TEST(SplitCovariantHop, AgreesInEveryDirection) {
  for (int direction = 0; direction < 8; ++direction) {
    const Covdev action = {.direction = direction};
    for (const Extents& local : even_and_odd_cells(action)) {
      expect_agreement(split_along(direction % 4, local), action, two_variants(action), three_storages);
    }
  }
}

TEST(SplitSources, AgreeWithTheReference) {
  int axis = 0;
  for (const Action& action : actions_where(takes_sources)) {
    expect_agreement(split_along(axis++ % 4, {4, 4, 4, 4}), action, two_variants(action), three_storages, {.rhs = 3});
  }
}

TEST(SplitTemporalGauge, LeavesResultsUnchanged) {
  for (const Action& action : actions_where(std::not_fn(is_improved))) {
    for (const Lattice& lattice : {split_along(3, {4, 4, 4, 4}), split_along(3, {2, 6, 2, 2}),
                                   lattice_of_parts({2, 2, 4, 6}, grid_along(0), {.partition = all_axes})}) {
      expect_agreement(lattice, action, two_variants(action), three_storages, {.temporal_gauge = true});
    }
  }
}

// Both need the links of diagonal neighbours, which four ranks in a square really have.
TEST(SplitAlongTwoAxes, CloverTermAndAsqtadLinksAgree) {
  for (int first = 0; first < 4; ++first) {
    for (int second = first + 1; second < 4; ++second) {
      SCOPED_TRACE(concat("axes ", first, ' ', second));
      Extents grid = grid_along(first);
      if (world_ranks() == 4) grid.at(first) = grid.at(second) = 2;
      LatticeOptions options;
      options.partition.at(first) = options.partition.at(second) = true;
      const Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid, options);
      const GaugeField gauge = random_gauge(lattice, gauge_seed);
      const Clover clover;
      EXPECT_LE(relative_error(packed_clover(gauge, clover),
                               packed_reference_clover(gauge, clover, all_sites(lattice.global()))),
                1e-13);
      const reference::LinkField thin = host_links(gauge);
      const StaggeredLinks links = staggered_links(gauge, Asqtad{});
      EXPECT_LE(relative_error(links.fat_links, reference::asqtad_fat(lattice.global(), thin)), 1e-13);
      EXPECT_LE(relative_error(links.long_links, reference::asqtad_long(lattice.global(), thin)), 1e-13);
      expect_agreement(lattice, clover, two_variants(clover), double_storage);
    }
  }
}

}  // namespace
}  // namespace kdslash::test
