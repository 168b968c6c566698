#include "multigrid/levels.hpp"

#include <climits>

#include "core/message.hpp"
#include "core/system.hpp"
#include "krylov/method.hpp"
#include "multigrid/transfer.hpp"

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

bool can_index(const Geometry& geometry, const MultigridOptions& options) {
  return volume(geometry.local()) * options.vectors <= INT_MAX / 8;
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

Extents usual_block(const Geometry& geometry, const MultigridOptions& options) {
  return can_index(geometry, options) ? best_block(geometry.local(), 4) : Extents();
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
  if (!can_index(geometry, options))
    throw BadSetting("`solver` multigrid cannot index so many sites on a rank; use more ranks");
  std::vector<Extents> blocks;
  Extents local = geometry.local();
  while (std::ssize(blocks) + 1 < (options.levels > 0 ? options.levels : max_levels)) {
    const bool needed = blocks.empty() || options.levels > 0;
    // A level that is small is solved sooner than a further one is visited.
    if (!needed && volume(local) * volume(geometry.grid) <= (blocks.size() == 1 ? 512 : 4096)) break;
    const bool given = blocks.empty() && options.block;
    const Extents block = given            ? *options.block
                          : blocks.empty() ? usual_block(geometry, options)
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

// Set-up and a solve never hold their work space at once.
double multigrid_memory(const Geometry& geometry, const OperatorOptions& options, const MultigridOptions& multigrid,
                        Precision sloppy) {
  constexpr double single = sizeof(std::complex<float>);
  const double vectors = multigrid.vectors;
  const double batch = setup_sources(multigrid);
  const double gcr = kind_of(Method::Gcr).fields + 5;  // half fields, with those that it is given
  double kept = 0, setting_up = 0, solving = 0;
  Extents local = geometry.local();
  int numbers = 12;  // on a site
  for (const Extents& block : choose_blocks(geometry, multigrid)) {
    const bool finest = local == geometry.local();
    const Extents coarse = coarsened(local, block);
    // The unit is a single field on one parity. A sloppy one has this width, and one in blocks this padding.
    const double half = numbers * single * static_cast<double>(volume(local)) / 2;
    const double width = !finest || sloppy == Precision::Single ? 1 : sloppy == Precision::Half ? 0.55 : 2;
    const double padded = 6 * single * aggregates_of(local, coarse, numbers).triples() * volume(coarse) / half;
    const double matrices = 4 * vectors * vectors * single * static_cast<double>(volume(coarse));

    // The null vectors, P in 16 bits on both parities and once more on one, and ten coarse matrices a site.
    kept += vectors * (1 + 1.5 * padded) * half + 10 * matrices / 2;
    // The fit of the smoother, or else the smoother itself and the transfers.
    const double cycle =
        std::max(1 + ((finest ? multigrid.smoothing : coarse_smoothing) + 1) * width, 1 + 3 * width + 2 * padded);
    // Beside the operators' own fields: making P orthonormal, probing, or improving the vectors.
    const double stage = std::max({(2 * vectors * padded + 4 * batch) * half,
                                   (4 + 2 * padded) * batch * half + 9 * matrices, (2 + cycle) * batch * half});
    setting_up += (1 + width + (finest ? 0 : gcr)) * batch * half + stage;
    solving += (gcr + cycle + (finest ? 0 : 6)) * options.rhs * half;
    local = coarse;
    numbers = 2 * multigrid.vectors;
  }
  const double half = numbers * single * static_cast<double>(volume(local)) / 2;
  // In floats while it is inverted, and then in 16 bits.
  const double dense = pays_to_invert(geometry, local, multigrid.vectors) ? 1.5 * half * half / single : 0;
  return kept + dense + std::max(setting_up + 20 * batch * half, solving + 20 * options.rhs * half);
}

}  // namespace kdslash
