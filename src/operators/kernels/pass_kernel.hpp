// The one TeamPolicy kernel, which joins a hop (hops.hpp) to a site term (site_terms.hpp).
#pragma once

#include "operators/kernels/site_terms.hpp"
#include "operators/kernels/stencils.hpp"

namespace kdslash {

// A GPU team has a thread for each item. Saying so keeps the compiler from holding loop invariants in registers.
template <class Body>
KDSLASH_INLINE void for_each_item(const Team& team, int items, const Body& body) {
  if constexpr (DeviceTraits::gpu) {
    if (team.team_rank() < items) body(team.team_rank());
  } else {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, items), body);
  }
}

struct NoPacker {
  KDSLASH_INLINE void operator()(int /*index*/) const {}
};

template <Precision precision, int count, class Hop, class Term, class Packer = NoPacker>
struct PassKernel {
  static constexpr int lanes = Hop::lanes;
  using Real = Lanes<Scalar<precision>, lanes>;
  using Item = Staged<Real>;

  // Where a kernel mostly waits for memory, loads in flight are worth more than threads; where it computes more,
  // threads are.
  static constexpr bool bare = std::is_same_v<Term, TwistTerm<precision, 12>>;
  static constexpr Registers registers =
      precision == Precision::Double
          ? (Hop::shares || (bare && Hop::link_reals == 8) ? Registers::Many : Registers::Most)
      : precision == Precision::Single
          ? (Hop::shares ? (Term::staged ? Registers::Fewest : Registers::Few) : Registers::Some)
          : (Hop::shares || bare ? Registers::Fewest : Registers::Few);

  // A team's scratch holds its staged items, then its sites' shared legs.
  static int stage_bytes(int groups, int slices) {
    int bytes = Term::staged ? groups * slices * sizeof(Item) : 0;
    if constexpr (Recurrent<Term>) bytes += Term::template spare_bytes<Real>(groups, slices);
    return bytes;
  }
  static int scratch_bytes(int groups, int slices) {
    return stage_bytes(groups, slices) + (Hop::shares ? groups * sizeof(SharedLegs<Real>) : 0);
  }

  Hop hop;
  Term term;
  Fermions<precision, count> out;
  int items_per_team;  // whole sites
  int links_offset;
  int scratch_size;
  bool descending;
  Packer pack;

  KDSLASH_INLINE void complete(const Place& place, const Vector<Real, count>& value) const {
    const int index = out.index(place);
    out.template store<lanes>(index, value);
    pack(index);
  }

  KDSLASH_INLINE void operator()(const Team& team) const {
    const int first = (descending ? team.league_size() - 1 - team.league_rank() : team.league_rank()) * items_per_team;
    const int left = hop.items() - first;
    const int items = left < items_per_team ? left : items_per_team;
    char* scratch = nullptr;
    if constexpr (Term::staged || Hop::shares)
      scratch = static_cast<char*>(team_scratch<alignof(Item)>(team, scratch_size));
    [[maybe_unused]] auto* const links = reinterpret_cast<SharedLegs<Real>*>(scratch + links_offset);
    [[maybe_unused]] auto* const stage = reinterpret_cast<Item*>(scratch);
    if constexpr (Recurrent<Term>) term.prepare(team, stage, items);
    const auto put = [&](int item, const Site& site, const auto& psi) {
      stage[item] = {{{chiral_half(psi, 0), chiral_half(psi, 1)}}, site.place, site.active ? 1 : 0};
    };
    if constexpr (StagesX<Term>) {
      for_each_item(team, items, [&](int item) {
        const Site site = hop.site(first + item);
        put(item, site, term.template x<lanes>(site.place));
      });
    }
    if constexpr (Hop::shares) hop.share(team, links, first, items);
    if constexpr (StagesX<Term>) await_copies();
    if constexpr (Hop::shares || StagesX<Term>) team.team_barrier();
    const auto locate = [&](int item) {
      if constexpr (Hop::shares) {
        return hop.site(links, item);
      } else {
        const Site site = hop.site(first + item);
        if constexpr (requires { Hop::adds_to_out; }) out.anticipate(out.index(site.place));
        return site;
      }
    };

    if constexpr (StagesX<Term>) {
      term.recur(team, stage, items);
      for_each_item(team, items, [&](int item) {
        const Site site = locate(item);
        complete(site.place, term.finish(stage, item, items, hop(site)));
      });
    } else if constexpr (Term::staged) {
      for_each_item(team, items, [&](int item) {
        const Site site = locate(item);
        put(item, site, hop(site));
      });
      const auto store = [&](const auto& finish) {
        for_each_item(team, items, [&](int item) {
          if (stage[item].active != 0) complete(stage[item].place, finish(item));
        });
      };
      if constexpr (Recurrent<Term>) {
        // Every path sets this: left undefined on one, it would hold a GPU's registers all through the hop.
        using Early = typename Term::template Early<lanes>;
        const auto fetch = [&](int item) { return term.template fetch<lanes>(stage[item].place); };
        const Early early = DeviceTraits::gpu && team.team_rank() < items ? fetch(team.team_rank()) : Early{};
        await_copies();
        team.team_barrier();
        term.recur(team, stage, items);
        store([&](int item) { return term.finish(stage, item, items, DeviceTraits::gpu ? early : fetch(item)); });
      } else {
        team.team_barrier();
        store([&](int item) { return term.finish(stage, item); });
      }
    } else {
      for_each_item(team, items, [&](int item) {
        const Site site = locate(item);
        if (site.active) complete(site.place, term.finish(site.place, hop(site)));
      });
    }
  }
};

}  // namespace kdslash
