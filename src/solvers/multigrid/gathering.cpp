#include "multigrid/gathering.hpp"

#include "core/collective.hpp"
#include "fields/fermion_data.hpp"
#include "lattice/grid.hpp"
#include "multigrid/levels.hpp"

namespace kdslash {
namespace {

std::shared_ptr<MPI_Comm> split(MPI_Comm comm, int part, int order) {
  auto own = own_communicator();
  watched(MPI_Comm_split, comm, part, order, own.get());
  return own;
}

}  // namespace

Gathering::Gathering(const Lattice& finer, const Geometry& coarse) : lattice_(finer) {
  const Extents members = divided(finer.grid(), coarse.grid);
  const Coordinates place = divided(finer.origin(), finer.local());
  Coordinates within = {};
  for (int axis = 0; axis < 4; ++axis) {
    origin_[axis] = place[axis] * coarse.global[axis] / finer.grid()[axis];
    within[axis] = place[axis] % members[axis];
  }
  LatticeOptions options = finer.options();
  if (coarse.grid == finer.grid() && coarse.partition == options.partition) {
    lattice_ = finer.resized(coarse.global);
    return;
  }
  const auto group = static_cast<int>(natural_index(divided(place, members), coarse.grid));
  const auto copy = static_cast<int>(natural_index(within, members));
  options.grid = coarse.grid;
  options.partition = coarse.partition;
  options.places.clear();
  lattice_ = Lattice(*split(finer.comm(), copy, group), coarse.global, options);
  if (volume(members) > 1) group_ = split(finer.comm(), group, copy);
}

// Adding zeros is exact, so all copies get the same bits.
void Gathering::merge(const FermionField& field) const {
  if (!group_) return;
  std::vector<float> reals(field.bytes() / sizeof(float));
  const std::size_t half = reals.size() / 2;
  const auto parity = [&](int which) { return reinterpret_cast<float*>(field.data().span(which).packs); };
  for (const int which : {0, 1}) copy_to_host(&reals[which * half], parity(which), half);
  ++all_reduces;
  watched(MPI_Allreduce, MPI_IN_PLACE, reals.data(), static_cast<int>(reals.size()), MPI_FLOAT, MPI_SUM, *group_);
  for (const int which : {0, 1}) copy_to_device(parity(which), &reals[which * half], half);
}

}  // namespace kdslash
