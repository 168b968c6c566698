// The matrices are found by *probing*. Take a column of P on the blocks of one colour along an axis, and hop. What
// arrives in the blocks between has hopped along that axis: into their last layer from the forward neighbour, and into
// their first from the backward one. Restricting each layer gives that column of a leg's matrix. M on the whole column
// gives X plus all eight legs.
#include "multigrid/coarse_operator.hpp"

#include "multigrid/team_inverse.hpp"

namespace kdslash {
namespace {

constexpr int on_site = 8;  // in place of a leg

// Indexed (row, column, leg or on_site, site).
using Matrices = WideView<Complex<float>****>;

// The sources of `probed` are the columns from `first` on. It has the opposite sign for a leg, and is zero on the sites
// that this probe did not reach.
void collect(const Matrices& matrices, const FermionField& probed, int first, int leg) {
  const CoarseSites sites(probed);
  const Point extents = to_point(probed.lattice().local());
  const int sources = probed.shape().slices;
  const int records = probed.data().stored_slices();
  Kokkos::parallel_for(
      "kdslash::multigrid::collect", Range(0, probed.lattice().local_volume() * records),
      KOKKOS_LAMBDA(std::int64_t i) {
        const int site = static_cast<int>(i / records);
        const int record = static_cast<int>(i % records);
        const Triple values = sites.at(natural_point(site, extents)).load(record);
        if (real_dot(values, values) == 0) return;
        KDSLASH_UNROLL
        for (int k = 0; k < 3; ++k) {
          const int row = record / sources * 3 + k;
          const int column = first + record % sources;
          Complex<float>& rest = matrices(row, column, on_site, site);
          rest = rest + values[k];
          if (leg != on_site) matrices(row, column, leg, site) = -values[k];
        }
      });
}

Matrices probe(const LevelSystem& finer, const Transfer& transfer) {
  const FieldShape shape = {.spins = 2, .slices = finer.exact().sources(), .colours = transfer.vectors()};
  FermionField probed(transfer.coarse_lattice(), shape, Precision::Single);
  const int n = shape.numbers_per_slice();
  const Matrices matrices("kdslash::multigrid::matrices", n, n, on_site + 1, probed.lattice().local_volume());
  FermionField in = finer.make_whole(), out = finer.make_whole(), all_hops = finer.make_whole();
  const Transfer::Buffer buffer = transfer.make_buffer(out);
  const Aggregates& order = transfer.order();
  for (int first = 0; first < n; first += shape.slices) {
    const auto take = [&](int leg, const BlockMask& arrived) {
      transfer.restrict_to(probed, out, buffer, arrived);
      collect(matrices, probed, first, leg);
    };
    transfer.columns(in, first, {});
    finer.apply_whole(out, in);
    finer.apply_hops(all_hops, in);
    take(on_site, {});
    for (int axis = 0; axis < 4; ++axis) {
      for (int colour = 0; colour < order.colours(axis); ++colour) {
        if (colour == 1 && order.colours(axis) == 2) {
          axpby(1, all_hops, -1, out);  // the two colours add up to the whole column
        } else {
          transfer.columns(in, first, {axis, colour});
          finer.apply_hops(out, in);
        }
        take(2 * axis, {axis, colour, 1});
        // Both legs of two thin blocks lead to the same sites, and the first has taken their sum.
        if (!order.is_thin(axis) || order.all_blocks[axis] > 2) take(2 * axis + 1, {axis, colour, -1});
      }
    }
  }
  return matrices;
}

void pack(const Patches& legs, const Patches& site, const Matrices& matrices) {
  legs.fill(
      KOKKOS_LAMBDA(std::int64_t patch, int row, int column) { return matrices(row, column, patch % 8, patch / 8); });
  site.fill(KOKKOS_LAMBDA(std::int64_t patch, int row, int column) { return matrices(row, column, on_site, patch); });
}

void invert(const Patches& inverse, const Patches& site, std::int64_t sites, const CoarseOperator::Shift& shift) {
  const int n = site.rows();
  const Complex<float> upper = to_kernel<float>(shift[0]), lower = to_kernel<float>(shift[1]);
  const WideView<DenseNumber****> work(uninitialised("kdslash::multigrid::factors"), n, n, 2, sites);
  Kokkos::parallel_for(
      "kdslash::multigrid::invert", teams_for(sites), KOKKOS_LAMBDA(const Team& team) {
        const int patch = team.league_rank();
        invert_by_team(team, n, &work(0, 0, 0, patch), &work(0, 0, 1, patch), [&](int row, int column) {
          return site(patch, row, column) + (row != column ? Complex<float>{} : row < n / 2 ? upper : lower);
        });
      });
  inverse.fill(
      KOKKOS_LAMBDA(std::int64_t patch, int row, int column) { return from_dense(work(row, column, 1, patch)); });
}

}  // namespace

CoarseOperator::CoarseOperator(const LevelSystem& finer, const Transfer& transfer)
    : lattice_(transfer.coarse_lattice()),
      components_(2 * transfer.vectors()),
      legs_("kdslash::multigrid::legs", 8 * lattice_.local_volume(), components_, components_),
      site_("kdslash::multigrid::site", lattice_.local_volume(), components_, components_),
      inverse_("kdslash::multigrid::inverse", lattice_.local_volume(), components_, components_) {
  pack(legs_, site_, probe(finer, transfer));
  invert(inverse_, site_, lattice_.local_volume(), shift_);
}

void CoarseOperator::set_shift(const Shift& shift) {
  if (std::exchange(shift_, shift) != shift) invert(inverse_, site_, lattice_.local_volume(), shift_);
}

}  // namespace kdslash
