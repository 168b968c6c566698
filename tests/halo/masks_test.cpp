// One rank as its own neighbour, along every set of axes.
#include "support.hpp"

namespace kdslash::test {
namespace {

void expect_agreement_under_all_masks(const Extents& extents, const Action& action,
                                      const std::vector<Variant>& variants, std::span<const Storage> storages) {
  const Agreement agreement(random_gauge({MPI_COMM_WORLD, extents}, gauge_seed), action, variants);
  for (unsigned mask = 0; mask < 16; ++mask) {
    LatticeOptions options;
    for (int axis = 0; axis < 4; ++axis) options.partition.at(axis) = (mask >> axis & 1U) != 0;
    const GaugeField gauge = random_gauge({MPI_COMM_WORLD, extents, options}, gauge_seed);
    agreement.expect(gauge, with_links(action, gauge), storages);
  }
}

using Partition = ActionTest;

TEST_P(Partition, AgreesUnderAllSixteenMasks) {
  const auto [even_cells, odd_cells] = even_and_odd_cells(GetParam());
  expect_agreement_under_all_masks(even_cells, GetParam(), two_variants(GetParam()), three_storages);
  expect_agreement_under_all_masks(odd_cells, GetParam(), two_variants(GetParam()), all_storages);
}

TEST_P(Partition, AgreesInEveryFormAndStorageWithAllHalos) {
  for (const Extents& extents : even_and_odd_cells(GetParam())) {
    expect_agreement({MPI_COMM_WORLD, extents, {.partition = all_axes}}, GetParam(), all_variants(GetParam()),
                     all_storages);
  }
}

INSTANTIATE_TEST_SUITE_P(Halo, Partition, testing::ValuesIn(all_actions()), action_label);

TEST(PartitionedFifthExtent, AgreesWhenOddOrLarge) {
  for (const int ls : {2, 5, 12, 64}) {
    const Mobius action = varying_mobius(ls);
    for (const Extents& extents : even_and_odd_cells(action)) {
      expect_agreement({MPI_COMM_WORLD, extents, {.partition = all_axes}}, action, two_variants(action),
                       three_storages);
    }
  }
}

}  // namespace
}  // namespace kdslash::test
