#include "multigrid/levels.hpp"

#include <climits>

#include "core/message.hpp"
#include "core/system.hpp"
#include "krylov/method.hpp"
#include "multigrid/transfer.hpp"

namespace kdslash {
namespace {

constexpr int longest_block = 8;
constexpr double single = sizeof(std::complex<float>);

// The number of blocks along an axis that so many ranks share, for blocks of about `wanted` sites. It must be even, as
// any lattice's extent, and no block may straddle two ranks. Blocks of one site always qualify.
int blocks_along(int extent, int ranks, int wanted) {
  const auto penalty = [&](int count) {
    const double size = static_cast<double>(extent) / count;
    const double padded = extent % count != 0 ? 1 : 0;          // blocks of two sizes are stored as the larger
    const double gathered = count / ranks % 2 != 0 ? 1.75 : 0;  // two ranks then repeat each other's work
    const double thin = size < 2 ? 2 : 0;                       // such blocks hardly make the next level smaller
    return std::abs(size - wanted) + padded + gathered + thin;
  };
  int best = extent;
  for (int count = extent; count > 0 && count * longest_block >= extent; count -= 2) {
    if (count % ranks == 0 && penalty(count) < penalty(best)) best = count;
  }
  return best;
}

Extents blocked(const Geometry& finer, int wanted) {
  Extents coarse = {};
  for (int axis = 0; axis < 4; ++axis) coarse[axis] = blocks_along(finer.global[axis], finer.grid[axis], wanted);
  return coarse;
}

Extents blocked_as_given(const Geometry& fine, const Extents& block) {
  for (int axis = 0; axis < 4; ++axis) {
    const int size = block[axis];
    if (size <= longest_block && fine.local()[axis] % size == 0 && fine.global[axis] % (2 * size) == 0) continue;
    throw BadSetting(concat("`mg-block` ", to_string(block), " cannot block ", to_string(fine.global), " in parts of ",
                            to_string(fine.local()), ": a block has at most ", longest_block,
                            " sites along an axis, a rank a whole number of them, and the lattice an even number"));
  }
  return divided(fine.global, block);
}

bool can_index(const Geometry& geometry, const MultigridOptions& options) {
  return volume(geometry.local()) * options.vectors <= INT_MAX / 8;
}

// The null vectors that stay independent on one chirality of the smallest block.
std::int64_t most_vectors(const Extents& fine, const Extents& coarse) { return 6 * volume(divided(fine, coarse)); }

// Below the finest level, blocks of 2 converge best. Larger ones are taken if they lead to a dense inverse.
Extents next_extents(const Extents& fine, const Extents& finer, int vectors) {
  constexpr int most_sites = 81;  // of a block
  const Extents halved = blocked({finer}, 2);
  Extents last = halved;
  while (!pays_to_invert(fine, last, vectors)) {
    const auto axis = std::max_element(last.rbegin(), last.rend()).base() - last.begin() - 1;
    last[axis] -= 2;
    while (finer[axis] % last[axis] != 0) last[axis] -= 2;
  }
  return volume(finer) <= most_sites * volume(last) ? last : halved;
}

std::vector<Extents> coarse_extents(const Geometry& fine, const MultigridOptions& options) {
  std::vector<Extents> all = {options.block ? blocked_as_given(fine, *options.block) : blocked(fine, 4)};
  if (const std::int64_t most = most_vectors(fine.global, all.front()); options.vectors > most)
    throw BadSetting(concat("`mg-vectors` is ", options.vectors, ", but blocks of ",
                            to_string(divided(fine.global, all.front())), " have room for ", most));
  while (std::ssize(all) + 1 < (options.levels > 0 ? options.levels : max_levels)) {
    if (options.levels == 0 && pays_to_invert(fine.global, all.back(), options.vectors)) break;
    if (all.back() == Extents{2, 2, 2, 2})
      throw BadSetting(concat("`mg-levels` is ", options.levels, ", but level ", all.size(),
                              " is 2x2x2x2 already; give at most ", all.size() + 1));
    all.push_back(next_extents(fine.global, all.back(), options.vectors));
  }
  return all;
}

// A level lies on as many of the finer level's ranks as leave each an even extent and whole blocks.
Geometry spread(const Geometry& finer, const Extents& extents, const std::optional<Extents>& next) {
  Geometry level = {extents, finer.grid, finer.partition};
  for (int axis = 0; axis < 4; ++axis) {
    int& ranks = level.grid[axis];
    while (finer.grid[axis] % ranks != 0 || extents[axis] % (2 * ranks) != 0 || (next && (*next)[axis] % ranks != 0))
      --ranks;
  }
  return level;
}

// What a rank holds for the step from one level to the next.
struct Step {
  Step(const Geometry& finer, const Geometry& coarse, int numbers, int vectors)
      : half(numbers * single * static_cast<double>(volume(finer.local())) / 2),
        matrices(4 * single * vectors * vectors * static_cast<double>(volume(coarse.local()))) {
    const Aggregates order = aggregates_of(finer, coarse.global, numbers);
    padded = 3 * single * order.triples() * order.count() / half;
  }

  double half;      // the bytes of a single field on one parity of the finer level
  double padded;    // the factor by which that grows in the order of aggregates
  double matrices;  // the bytes of a matrix of floats on each coarse site
};

double dense_bytes(const Extents& last, int vectors) {
  return 4 * std::pow(static_cast<double>(volume(last)) * vectors, 2);
}

}  // namespace

std::optional<Extents> usual_coarse_extents(const Geometry& fine, const MultigridOptions& options) {
  const Extents coarse = blocked(fine, 4);
  if (!can_index(fine, options) || options.vectors > most_vectors(fine.global, coarse)) return std::nullopt;
  return coarse;
}

// An element takes four bytes, and a field's number eight.
Cost coarse_cost(const Extents& coarse, int vectors, int sources) {
  const double n = 2 * vectors;
  const auto sites = static_cast<double>(volume(coarse));
  return {.flops_per_site = 9 * 8 * n * n,
          .flops = 9 * 8 * n * n * sources * sites,
          .bytes = (9 * 4 * n * n + 2 * 8 * n * sources) * sites};
}

// The flops of the inversion are bounded for each site of the finest level, so that it is a modest part of the set-up,
// and in all, since every rank repeats it.
bool pays_to_invert(const Extents& fine, const Extents& last, int vectors) {
  const double flops = 8 * std::pow(static_cast<double>(volume(last)) * vectors, 3);
  const auto sites = static_cast<double>(volume(fine));
  return volume(last) <= 32 || flops <= (build_info().gpu ? std::min(8e6 * sites, 2e12) : std::min(1e5 * sites, 1e11));
}

std::vector<Geometry> choose_levels(const Geometry& fine, const MultigridOptions& options) {
  if (options.vectors % 3 != 0)
    throw BadSetting(concat("`mg-vectors` is ", options.vectors, ", but must be a multiple of 3"));
  if (options.levels == 1) throw BadSetting("`mg-levels` is 1, but multigrid has at least 2");
  if (!can_index(fine, options))
    throw BadSetting("`solver` multigrid cannot index so many sites on a rank; use more ranks");
  const std::vector<Extents> extents = coarse_extents(fine, options);
  std::vector<Geometry> levels;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const auto next = i + 1 < extents.size() ? std::optional(extents[i + 1]) : std::nullopt;
    // A GPU applies so small an operator in less time than it takes to exchange its faces.
    const bool whole = (build_info().gpu && volume(extents[i]) <= 512) ||
                       (!next && pays_to_invert(fine.global, extents[i], options.vectors));
    levels.push_back(whole ? Geometry{extents[i]} : spread(i == 0 ? fine : levels.back(), extents[i], next));
  }
  return levels;
}

std::vector<Level> multigrid_levels(const Geometry& geometry, const MultigridOptions& options) {
  const int vectors = options.vectors;
  const auto ranks = static_cast<int>(volume(geometry.grid));
  std::vector<Level> all = {{.lattice = geometry.global, .vectors = 0, .ranks = ranks}};
  Geometry finer = geometry;
  for (const Geometry& coarse : choose_levels(geometry, options)) {
    const Step step(finer, coarse, all.size() == 1 ? 12 : 2 * vectors, vectors);
    all.back().vectors = vectors;
    // The null vectors, and P in 16 bits on both parities and once more on one.
    all.back().bytes += vectors * (1 + 1.5 * step.padded) * step.half;
    const auto own = static_cast<int>(volume(coarse.grid));
    // Ten matrices a site, in 16 bits.
    all.push_back({coarse.global, 0, own, ranks / own, 10 * step.matrices / 2});
    finer = coarse;
  }
  if (pays_to_invert(geometry.global, finer.global, vectors)) all.back().bytes += dense_bytes(finer.global, vectors);
  return all;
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
  const int vectors = multigrid.vectors;
  const double batch = setup_sources(multigrid);
  double kept = 0, setting_up = 0, solving = 0;
  for (const Level& level : multigrid_levels(geometry, multigrid)) kept += level.bytes;
  Geometry finer = geometry;
  for (const Geometry& coarse : choose_levels(geometry, multigrid)) {
    const bool finest = finer == geometry;
    const auto [half, padded, matrices] = Step(finer, coarse, finest ? 12 : 2 * vectors, vectors);
    // In half fields, with those that it is given.
    const double method = finest ? kind_of(Method::Gcr).fields + 5 : 13;
    // That of a sloppy field.
    const double width = !finest || sloppy == Precision::Single ? 1 : sloppy == Precision::Half ? 0.55 : 2;
    // The fit of the smoother, or else the smoother itself and the transfers.
    const double cycle =
        std::max(1 + ((finest ? multigrid.smoothing : coarse_smoothing) + 1) * width, 1 + 3 * width + 2 * padded);
    // Beside the operators' own fields: making P orthonormal, probing, or improving the vectors.
    const double stage = std::max({(2 * vectors * padded + 4 * batch) * half,
                                   (6 + 2 * padded) * batch * half + 9 * matrices, (2 + cycle) * batch * half});
    setting_up += (1 + width + (finest ? 0 : method)) * batch * half + stage;
    solving += (method + cycle) * options.rhs * half;
    finer = coarse;
  }
  const double half = vectors * single * static_cast<double>(volume(finer.local()));
  // A dense matrix is in floats while it is inverted.
  if (pays_to_invert(geometry.global, finer.global, vectors)) kept += 2 * dense_bytes(finer.global, vectors);
  return kept + std::max(setting_up + 20 * batch * half, solving + 20 * options.rhs * half);
}

}  // namespace kdslash
