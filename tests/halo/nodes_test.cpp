// Ranks on several nodes, which this program pretends through MPI's profiling interface: two ranks make a node.
#include "core/system.hpp"
#include "support.hpp"

int MPI_Comm_split_type(MPI_Comm comm, int /*type*/, int key, MPI_Info /*info*/, MPI_Comm* newcomm) {
  return PMPI_Comm_split(comm, kdslash::rank_in() / 2, key, newcomm);
}

namespace kdslash::test {
namespace {

TEST(TwoRanksANode, EachFaceTakesTheBestTransportThatReachesItsNeighbour) {
  if (!build_info().peer_memory) GTEST_SKIP() << "this back end has no peer transport";
  for (const Extents& grid : {grid_along(3), world_ranks() == 4 ? Extents{1, 2, 1, 2} : grid_along(1)}) {
    for (const bool overlap : {true, false}) {
      const Lattice lattice = lattice_of_parts(
          {8, 8, 8, 4}, grid, {.partition = all_axes, .transport = Transport::Peer, .overlap = overlap});
      expect_agreement(lattice, Clover{}, two_variants(Clover{}), three_storages);
      const auto names = make_operator(GaugeField(lattice), Wilson{}).transports();
      EXPECT_EQ(names[0], "peer");
      EXPECT_EQ(names[1] == "peer", grid[1] <= 2);
      EXPECT_EQ(names[3] == "peer", grid[3] == 1);
    }
  }
}

}  // namespace
}  // namespace kdslash::test
