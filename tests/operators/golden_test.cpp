// The kernels against the golden vectors.
#include "reference/golden.hpp"

#include "support.hpp"

namespace kdslash::test {
namespace {

// One rank runs without halos and with all of them; several ranks split the lattice.
std::vector<Lattice> golden_lattices() {
  std::vector<Lattice> lattices = {Lattice(MPI_COMM_WORLD, golden_extents)};
  if (world_ranks() == 1) lattices.emplace_back(MPI_COMM_WORLD, golden_extents, LatticeOptions{.partition = all_axes});
  return lattices;
}

using GoldenKernels = GoldenTest;

TEST_F(GoldenKernels, GiveEveryCaseAndPieceInEveryStorage) {
  for (const Lattice& lattice : golden_lattices()) {
    for (const GoldenCase& golden : golden_cases(lattice)) {
      const Application& application = golden.application;
      // No part of this lattice is deep enough for three-link hops.
      if (lattice.ranks() > 1 && is_improved(application.action)) continue;
      const Vector expected = values_of(golden.expected);
      const Variant variant = {application.form, application.dagger};
      for (const auto [precision, reconstruct] : all_storages) {
        const Operator dirac = make_operator(
            golden.gauge, application.action,
            {.precision = precision, .reconstruct = reconstruct, .time_boundary = application.time_boundary});
        FermionField in = dirac.make_field();
        copy(in, golden.input);
        EXPECT_LE(relative_error(values_of(applied(dirac, in, variant)), expected), tolerance(precision, reconstruct))
            << golden.name << ": " << describe(dirac, variant);
      }
    }
  }
}

TEST_F(GoldenKernels, GiveTheCloverTermAndTheAsqtadLinks) {
  for (const Lattice& lattice : golden_lattices()) {
    const GoldenDerived golden = golden_derived(lattice);
    EXPECT_LE(relative_error(packed_clover(golden.gauge, golden.clover), golden.packed_clover), 1e-13);
    const StaggeredLinks links = staggered_links(golden.gauge, Asqtad{});
    EXPECT_LE(relative_error(links.fat_links, host_links(golden.fat_links)), 1e-13);
    EXPECT_LE(relative_error(links.long_links, host_links(golden.long_links)), 1e-13);
  }
}

}  // namespace
}  // namespace kdslash::test
