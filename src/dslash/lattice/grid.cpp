#include "lattice/grid.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/message.hpp"

namespace kdslash {
namespace {

void check_extents(const Extents& extents, int min_extent, const std::string& reason) {
  for (int axis = 0; axis < 4; ++axis) {
    const int extent = extents[axis];
    if (extent % 2 == 0 && extent >= min_extent && extent <= max_extent) continue;
    throw Error(concat("lattice ", to_string(extents), ": the ", "xyzt"[axis], " extent is ", extent,
                       ", but extents must be even, at least ", min_extent, reason, " and at most ", max_extent));
  }
}

// A rank's extent when so many lie along an axis, or 0 if they do not fit.
using Part = std::function<int(int axis, int ranks)>;

// Face sites for each local site; not finite if the grid does not fit. Of equal surfaces, that of slower axes wins.
double surface(const Part& part, const Extents& grid) {
  double total = 0;
  for (int axis = 0; axis < 4; ++axis) total += (grid[axis] > 1 ? 1 + 1e-6 * (3 - axis) : 0) / part(axis, grid[axis]);
  return total;
}

// The counts of ranks next to `ranks` for which a grid fits.
std::string nearest_counts(const Part& part, int ranks) {
  std::set<std::int64_t> counts = {1};
  for (int axis = 0; axis < 4; ++axis) {
    const std::vector<std::int64_t> before(counts.begin(), counts.end());
    for (int along = 2; along <= max_extent; ++along) {
      if (part(axis, along) == 0) continue;
      for (const std::int64_t count : before) {
        if (count * along > 4 * std::int64_t{ranks}) break;
        counts.insert(count * along);
      }
    }
  }
  const auto above = counts.upper_bound(ranks);
  return concat(*std::prev(above), above != counts.end() ? concat(" or ", *above) : "");
}

Extents pick(const Part& part, int ranks, const std::optional<Extents>& requested, const std::string& misfit) {
  auto grids = factorisations(ranks);
  std::erase_if(grids, [&](const Extents& grid) { return !std::isfinite(surface(part, grid)); });
  std::ranges::sort(grids, {}, [&](const Extents& grid) { return std::pair(surface(part, grid), grid); });
  if (!requested && !grids.empty()) return grids.front();
  if (requested && std::ranges::find(grids, *requested) != grids.end()) return *requested;
  if (grids.empty())
    throw Error(concat("no grid of ", ranks, " ranks divides ", misfit, "; use another lattice, or ",
                       nearest_counts(part, ranks), " ranks"));
  if (grids.size() > 6) grids.erase(grids.begin() + 6, grids.end());
  const auto all = factorisations(ranks);
  throw Error(concat("grid ", to_string(*requested),
                     std::ranges::count(all, *requested) > 0
                         ? " does not divide " + misfit
                         : concat(" does not match the number of ranks, which is ", ranks),
                     "; grids that would work: ", join(mapped(grids, to_string))));
}

}  // namespace

std::vector<Extents> factorisations(std::int64_t product) {
  std::vector<int> divisors;
  for (int d = 1; d <= std::min<std::int64_t>(product, max_extent); ++d) {
    if (product % d == 0) divisors.push_back(d);
  }
  std::vector<Extents> all;
  for (const int x : divisors) {
    for (const int y : divisors) {
      if (product / x % y != 0) continue;
      for (const int z : divisors) {
        const std::int64_t t = product / x / y / z;
        if (t * x * y * z == product && t <= max_extent) all.push_back({x, y, z, static_cast<int>(t)});
      }
    }
  }
  return all;
}

Extents choose_grid(const Extents& global, int ranks, const std::optional<Extents>& requested, int min_extent,
                    std::string_view needed_by) {
  const std::string reason = min_extent > 2 ? concat(" for ", needed_by) : "";
  check_extents(global, min_extent, reason);
  const auto part = [&](int axis, int count) {
    return global[axis] % (2 * count) == 0 && global[axis] / count >= min_extent ? global[axis] / count : 0;
  };
  return pick(part, ranks, requested,
              concat("lattice ", to_string(global), " into even extents of at least ", min_extent, reason));
}

Extents implied_grid(const Extents& global, const std::string& source, const Extents& local,
                     const std::optional<Extents>& requested, int ranks) {
  Extents grid = {};
  std::ranges::transform(global, local, grid.begin(), [](int all, int own) { return all % own == 0 ? all / own : 0; });
  if (volume(grid) == ranks && requested.value_or(grid) == grid) return grid;
  throw BadSetting(concat("`local-lattice` ", to_string(local), " on ", ranks, " rank(s)",
                          requested ? " with `grid` " + to_string(*requested) : "", " does not make up the ",
                          to_string(global), " of ", source, "; leave it out"));
}

Extents balanced_grid(int ranks) {
  Extents grid = {};
  MPI_Dims_create(ranks, 4, grid.data());
  std::ranges::sort(grid);
  return grid;
}

Extents choose_grid_for_local(const Extents& local, int ranks, const std::optional<Extents>& requested) {
  check_extents(local, 2, "");
  const auto part = [&](int axis, int count) { return count <= max_extent / local[axis] ? local[axis] : 0; };
  return pick(part, ranks, requested, concat("a lattice with extents of at most ", max_extent));
}

}  // namespace kdslash
