// The TeamPolicy kernel of a pass, out = S1(D in) + S2(x).
#pragma once

#include "operators/kernels/staging.hpp"

namespace kdslash {

// For a host's pass out = D in. It keeps most of the hop's sum in memory, and the output field can be that memory.
struct NoTerm {
  static constexpr Staging staging = Staging::None;
  NoTerm(const PassContext& /*context*/, const Pass& /*pass*/) {}
  KDSLASH_INLINE static const auto& finish(const Place& /*place*/, const auto& hop) { return hop; }
};

template <class Hop, class Term, class Store>
struct PassKernel {
  Hop hop;    // D in at a site: hop.hpp
  Term term;  // S1 of that, plus S2(x): site_terms.hpp
  Store output;
  Sharing sharing;
  Exchange* exchange;

  KDSLASH_INLINE void operator()(const Team& team) const {
    one_team_for_each_block(team);
    if constexpr (DeviceTraits::gpu && Hop::split) {
      if (hop.boundary.packs(team)) return;
    }
    constexpr bool has_scratch = Hop::shared_bytes > 0 || Term::staging != Staging::None;
    const TeamWork work = sharing.work_of<has_scratch ? scratch_alignment<typename Hop::Real> : 0>(team);
    if constexpr (Term::staging == Staging::None) site_by_site(team, work);
    if constexpr (Term::staging == Staging::Flavours || Term::staging == Staging::Hops)
      stage_hops(hop, term, output, team, work);
    if constexpr (Term::staging == Staging::X) stage_x(hop, term, output, team, work);
    // Between a host's teams, the faces move on.
    if constexpr (!DeviceTraits::gpu) {
      if (exchange != nullptr) exchange->poll();
    }
  }

  // For site terms that need only their own slice.
  KDSLASH_INLINE void site_by_site(const Team& team, const TeamWork& work) const {
    hop.prepare(team, work);
    for_each_site(hop, team, work, [&](int /*item*/, const auto& site) {
      output.anticipate(site.place);
      if (site.faces == Site::skipped) return;
      const auto finish = [&](const Place& place, const auto& sum) KDSLASH_INLINE_LAMBDA {
        output(place, term.finish(place, sum));
        hop.boundary.stored(place, site.faces);
      };
      if constexpr (std::is_same_v<Term, NoTerm> && decltype(output.out)::Store::template in_place<Hop::lanes>) {
        const int index = output.out.index(site.place);
        output.out.prefetch_next(index);
        hop.write_sum(output.out.template view<Hop::lanes>(index), site);
        hop.boundary.stored(site.place, site.faces);
      } else if constexpr (Hop::batch > 1) {
        hop.for_each_source(site, finish);
      } else {
        finish(site.place, hop(site));
      }
    });
  }
};

}  // namespace kdslash
