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

}  // namespace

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
    const Extents block = given ? *options.block : best_block(local, blocks.empty() ? 4 : 2);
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

double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid) {
  constexpr double single = sizeof(std::complex<float>);
  const double vectors = multigrid.vectors;
  const double batch = setup_sources(multigrid);
  const double matrix = 4 * vectors * vectors * single;
  // Half fields: GCR's, and those of the cycle and of its smoother's fit.
  const double solving = options.rhs * (kind_of(Method::Gcr).fields + multigrid.smoothing + 12.0);
  double kept = 0;
  double passing = 0;  // during set-up
  auto sites = static_cast<double>(volume(geometry.local()));
  double whole = 12 * single * sites;  // a single field on both parities
  double width = 2;                    // of the level's own fields, which on the finest are double
  for (const Extents& block : choose_blocks(geometry, multigrid)) {
    sites /= static_cast<double>(volume(block));
    // The null vectors on one parity, P in 16 bits on both and once more on one, and ten coarse matrices a site.
    kept += vectors * whole * (0.5 + 0.75 * 1.25) + 10 * matrix / 2 * sites + solving * width * whole / 2;
    passing = std::max(passing, 1.25 * vectors * whole + 7 * batch * width * whole + 9 * matrix * sites);
    whole = 2 * vectors * single * sites;
    width = 1;
  }
  return kept + passing + std::max<double>(solving, 40 * batch) * whole / 2;
}

}  // namespace kdslash
