// The one kernel that multiplies by patches.
//
// For each task of a job, it forms the sum over the task's parts of patch × operand. A Job has:
//   wanted(task),   patch(task, part),   operand(task, part),   store(task, triple, source, value).
// It may also have `then`, square patches with as many rows. If it `goes_on`, each sum is multiplied by
// then_patch(task). And it may have a `halo`, for whose handshake the first teams pack `in`, and a task that
// is_exterior waits.
#pragma once

#include "multigrid/patches.hpp"

namespace kdslash {

// How a team shares out one sum. A *group* of threads has one for each strip, and takes whole parts; or if there are
// more groups than parts, a *cut* of one part's columns. A host has one group.
struct Groups {
  int count;
  int cuts;  // of a part

  Groups(const Patches& patches, int parts, int most_threads, int least_triples) {
    const int most = std::max(most_threads / patches.strips(), 1);
    for (cuts = 1; 2 * cuts * parts <= most && patches.columns() / 3 >= 2 * cuts * least_triples;) cuts *= 2;
    const int turns = (parts * cuts + most - 1) / most;
    count = (parts * cuts + turns - 1) / turns;
  }
};

// A sum that stays in the team's scratch, as the operand of the second product.
struct KeptOperand {
  const Triple* triples;

  KDSLASH_INLINE static bool has(int /*triple*/) { return true; }
  KDSLASH_INLINE Triple load(int record) const { return triples[record]; }
};

// A team takes one task and `width` sources, which share each element that it loads.
template <int width, class Job>
struct PatchProduct {
  using Real = Patches::Real;
  using Strip = Patches::Strip;
  static constexpr bool may_go_on = requires { &Job::then; };
  static constexpr bool has_halo = requires { &Job::halo; };

  Patches patches;
  Job job;
  int parts;
  int sources;
  Groups groups, then_groups;

  KDSLASH_INLINE int partial_strips() const {
    return larger(groups.count, then_groups.count) * width * patches.strips();
  }
  KDSLASH_INLINE int scratch_bytes() const {
    return partial_strips() * sizeof(Strip) + (may_go_on ? patches.rows() / 3 * width * sizeof(Triple) : 0);
  }

  KDSLASH_INLINE void operator()(const Team& team) const {
    const int chunks = (sources + width - 1) / width;
    int share = team.league_rank();
    if constexpr (has_halo) {
      if (job.halo.handshake.packs(team, job.in)) return;
      share -= job.halo.handshake.teams;
      job.halo.handshake.await_ghosts(team, job.is_exterior(share / chunks), job.in);
    }
    const int task = share / chunks;
    const int first = share % chunks * width;  // source
    if (!job.wanted(task)) return;
    auto* const partials = static_cast<Strip*>(team_scratch<64>(team, scratch_bytes()));  // [group, source, strip]
    const auto store = [&](int triple, int s, const Triple& total) {
      if (first + s < sources) job.store(task, triple, first + s, total);
    };
    for_each_piece(team, partials, groups, parts, [&](Strip* sums, int strip, int part, int cut) {
      add_piece(sums, patches, job.patch(task, part), strip, cut, groups.cuts, job.operand(task, part), first, sources);
    });
    if constexpr (may_go_on) {
      if (job.goes_on) {
        auto* const kept = reinterpret_cast<Triple*>(partials + partial_strips());
        for_each_total(team, partials, groups,
                       [&](int triple, int s, const Triple& total) { kept[triple * width + s] = total; });
        team.team_barrier();
        for_each_piece(team, partials, then_groups, 1, [&](Strip* sums, int strip, int /*part*/, int cut) {
          add_piece(sums, job.then, job.then_patch(task), strip, cut, then_groups.cuts, KeptOperand{kept}, 0, width);
        });
        return for_each_total(team, partials, then_groups, store);
      }
    }
    for_each_total(team, partials, groups, store);
  }

  // Clears the partial sums, and calls add(a thread's first sum, its strip, part, cut) for each piece of the work.
  template <class Add>
  KDSLASH_INLINE void for_each_piece(const Team& team, Strip* partials, const Groups& sharing, int all_parts,
                                     const Add& add) const {
    const int strips = patches.strips();
    share_out(team, sharing.count * strips, [&](int item) {
      const int group = item / strips, strip = item - group * strips;
      Strip* const sums = partials + group * width * strips + strip;
      KDSLASH_UNROLL
      for (int s = 0; s < width; ++s) sums[s * strips] = zeros<Real, Patches::strip_reals>();
      KDSLASH_ROLLED
      for (int piece = group; piece < all_parts * sharing.cuts; piece += sharing.count)
        add(sums, strip, piece / sharing.cuts, piece % sharing.cuts);
    });
    team.team_barrier();
  }

  // Adds one cut of one strip of a patch, times the sources from `first` on of the `all` that the operand has.
  template <class In>
  KDSLASH_INLINE void add_piece(Strip* sums, const Patches& from, std::int64_t patch, int strip, int cut, int cuts,
                                const In& in, int first, int all) const {
    // A host's single source has a sum for each of the three columns, so that additions do not wait for each other.
    constexpr int chains = width == 1 && !DeviceTraits::gpu ? 3 : 1;
    Array<Strip, width * chains> products;
    KDSLASH_UNROLL
    for (int i = 0; i < width * chains; ++i) products[i] = zeros<Real, Patches::strip_reals>();
    const auto add_triple = [&](int triple) KDSLASH_INLINE_LAMBDA {
      if (!in.has(triple)) return;
      Array<Strip, 3> elements;
      KDSLASH_UNROLL
      for (int k = 0; k < 3; ++k) elements[k] = from.load(patch, strip, 3 * triple + k);
      KDSLASH_UNROLL
      for (int s = 0; s < width; ++s) {
        const Triple x = in.load(triple * all + (first + s < all ? first + s : all - 1));
        KDSLASH_UNROLL
        for (int k = 0; k < 3; ++k) add(products[s + k % chains], spread<Real>(x[k]), elements[k]);
      }
    };
    const int begin = from.columns() / 3 * cut / cuts, end = from.columns() / 3 * (cut + 1) / cuts;
    if constexpr (width == 1) {
      KDSLASH_BY_FOURS
      for (int triple = begin; triple < end; ++triple) add_triple(triple);
    } else {
      KDSLASH_ROLLED
      for (int triple = begin; triple < end; ++triple) add_triple(triple);
    }
    const Real scale = broadcast<Real>(from.scale(patch));
    KDSLASH_UNROLL
    for (int i = 0; i < width * chains; ++i) add(sums[i / chains * patches.strips()], scale, products[i]);
  }

  // Calls take(triple, source of the team, the sum of all groups).
  template <class Take>
  KDSLASH_INLINE void for_each_total(const Team& team, const Strip* partials, const Groups& sharing,
                                     const Take& take) const {
    share_out(team, patches.rows() / 3 * width, [&](int item) {
      const int triple = item / width, s = item % width;
      Triple total = {};
      KDSLASH_BY_FOURS
      for (int group = 0; group < sharing.count; ++group) {
        KDSLASH_UNROLL
        for (int k = 0; k < 3; ++k) {
          const int real = (3 * triple + k) / Patches::lanes, lane = (3 * triple + k) % Patches::lanes;
          const Complex<Real>& sum = partials[(group * width + s) * patches.strips() + real / Patches::strip_reals]
                                             [real % Patches::strip_reals];
          total[k] = total[k] + Complex<float>{lane_of(sum.re, lane), lane_of(sum.im, lane)};
        }
      }
      take(triple, s, total);
    });
  }
};

template <int width, class Job>
void launch_patch_product(const char* label, const Patches& patches, const Job& job, int tasks, int parts,
                          int sources) {
  // One source waits for memory, so it wants many loads under way. Several wait for their arithmetic.
  constexpr int most_threads = !DeviceTraits::gpu ? 1 : DeviceTraits::team_limit / (width == 1 ? 1 : 2);
  const Groups groups(patches, parts, most_threads, 4);
  const int threads =
      (groups.count * patches.strips() + DeviceTraits::warp - 1) / DeviceTraits::warp * DeviceTraits::warp;
  PatchProduct<width, Job> kernel = {patches, job,    parts,
                                     sources, groups, Groups(patches, 1, groups.count * patches.strips(), 1)};
  int teams = tasks * ((sources + width - 1) / width);
  if constexpr (kernel.has_halo) {
    kernel.job.halo.handshake.share_among_teams_of(threads);
    teams += kernel.job.halo.handshake.teams;
  }
  Kokkos::TeamPolicy<Space, DeviceTraits::Bounds<Registers::Some>> policy(teams, DeviceTraits::gpu ? threads : 1);
  policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam(kernel.scratch_bytes() + 64));
  Kokkos::parallel_for(label, lightweight(policy), kernel);
}

template <class Job>
void multiply_patches(const char* label, const Patches& patches, const Job& job, int tasks, int parts, int sources) {
  (sources == 1 ? launch_patch_product<1, Job> : launch_patch_product<4, Job>)(label, patches, job, tasks, parts,
                                                                               sources);
}

}  // namespace kdslash
