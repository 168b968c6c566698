#include "multigrid/levels.hpp"

#include <climits>

#include "core/message.hpp"
#include "core/system.hpp"
#include "krylov/method.hpp"

namespace kdslash {
namespace {

constexpr int longest_block = 8;

// A coarse lattice needs even extents on each rank, as any other does. And a block needs two layers, so that its
// forward and backward faces differ.
bool divides(int block, int extent) { return block >= 2 && block <= longest_block && extent % (2 * block) == 0; }

// The extents nearest to `wanted`, with 0 along an axis that has none.
Extents best_block(const Extents& local, int wanted) {
  Extents block = {};
  for (int axis = 0; axis < 4; ++axis) {
    for (int tried = 2; tried <= longest_block; ++tried) {
      const bool nearer = block[axis] == 0 || std::abs(tried - wanted) < std::abs(block[axis] - wanted);
      if (divides(tried, local[axis]) && nearer) block[axis] = tried;
    }
  }
  return block;
}

// Below the finest level, small blocks converge best. Larger ones are taken if only they lead to a dense inverse.
Extents coarse_block(const Geometry& geometry, const Extents& local, int vectors) {
  for (const int wanted : {2, 3}) {
    const Extents block = best_block(local, wanted);
    if (volume(block) > 0 && pays_to_invert(geometry, coarsened(local, block), vectors)) return block;
  }
  return best_block(local, 2);
}

}  // namespace

Lattice coarsened(const Lattice& lattice, const Extents& block) {
  LatticeOptions placed = lattice.options();
  placed.grid = lattice.grid();
  return {lattice.comm(), coarsened(lattice.global(), block), placed};
}

// An element takes four bytes, and a field's number eight.
Cost coarse_cost(const Extents& coarse, int vectors, int sources) {
  const double n = 2 * vectors;
  const auto sites = static_cast<double>(volume(coarse));
  return {.flops_per_site = 9 * 8 * n * n,
          .flops = 9 * 8 * n * n * sources * sites,
          .bytes = (9 * 4 * n * n + 2 * 8 * n * sources) * sites};
}

// The flops of the inversion, for each site of the finest level, are bounded so that it is a modest part of the set-up.
bool pays_to_invert(const Geometry& geometry, const Extents& last, int vectors) {
  const double flops = 8 * std::pow(static_cast<double>(volume(last)) * vectors, 3);
  return volume(geometry.grid) == 1 &&
         flops <= (build_info().gpu ? 8e6 : 5e5) * static_cast<double>(volume(geometry.global));
}

std::vector<Extents> choose_blocks(const Geometry& geometry, const MultigridOptions& options) {
  if (options.vectors % 3 != 0)
    throw BadSetting(concat("`mg-vectors` is ", options.vectors, ", but must be a multiple of 3"));
  if (options.levels == 1) throw BadSetting("`mg-levels` is 1, but multigrid has at least 2");
  if (volume(geometry.local()) * options.vectors > INT_MAX / 8)
    throw BadSetting("`solver` multigrid cannot index so many sites on a rank; use more ranks");
  std::vector<Extents> blocks;
  Extents local = geometry.local();
  while (std::ssize(blocks) + 1 < (options.levels > 0 ? options.levels : max_levels)) {
    const bool needed = blocks.empty() || options.levels > 0;
    // A level that is small is solved sooner than a further one is visited.
    if (!needed && volume(local) * volume(geometry.grid) <= (blocks.size() == 1 ? 512 : 4096)) break;
    const bool given = blocks.empty() && options.block;
    const Extents block = given            ? *options.block
                          : blocks.empty() ? best_block(local, 4)
                                           : coarse_block(geometry, local, options.vectors);
    if (!std::ranges::equal(block, local, divides)) {
      if (!needed) break;
      throw BadSetting(concat(given ? "`mg-block` " + to_string(block) : "`solver` multigrid", " cannot block ",
                              to_string(local), ", a rank's part of level ", blocks.size(),
                              ": each extent must hold an even number of blocks of 2 to ", longest_block, " sites"));
    }
    blocks.push_back(block);
    local = coarsened(local, block);
  }
  return blocks;
}

int setup_sources(const MultigridOptions& options) {
  const int most = build_info().gpu ? 12 : 4;
  int sources = most;
  while (options.vectors % sources != 0) --sources;
  return sources;
}

double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid,
                        Precision sloppy) {
  constexpr double single = sizeof(std::complex<float>);
  const double vectors = multigrid.vectors;
  const double batch = setup_sources(multigrid);
  const double matrix = 4 * vectors * vectors * single;
  // Half fields: GCR's, and those of the cycle and of its smoother's fit.
  const double solving = options.rhs * (kind_of(Method::Gcr).fields + multigrid.smoothing + 12.0);
  double kept = 0;
  double passing = 0;  // during set-up
  Extents local = geometry.local();
  double whole = 12 * single * static_cast<double>(volume(local));  // a single field on both parities
  double width = sloppy == Precision::Double ? 2 : 1;               // of the level's own fields
  for (const Extents& block : choose_blocks(geometry, multigrid)) {
    local = coarsened(local, block);
    const auto sites = static_cast<double>(volume(local));
    // The null vectors on one parity, P in 16 bits on both and once more on one, and ten coarse matrices a site.
    kept += vectors * whole * (0.5 + 0.75 * 1.25) + 10 * matrix / 2 * sites + solving * width * whole / 2;
    passing = std::max(passing, 1.25 * vectors * whole + 7 * batch * width * whole + 9 * matrix * sites);
    whole = 2 * vectors * single * sites;
    width = 1;
  }
  // In floats while it is inverted, and then in 16 bits.
  const double dense = pays_to_invert(geometry, local, multigrid.vectors) ? 1.5 * whole * whole / 4 / single : 0;
  return kept + passing + dense + std::max<double>(solving, 40 * batch) * whole / 2;
}

}  // namespace kdslash
