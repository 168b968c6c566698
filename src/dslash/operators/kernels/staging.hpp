// A team's work in a pass whose site terms mix the slices of a site: flavours, or fifth coordinates.
//
// Each slice has a thread of its own, so the values to mix are staged: put in team scratch, where all can read them.
#pragma once

#include "operators/kernels/site_terms.hpp"

namespace kdslash {

template <class Real>
KDSLASH_INLINE Staged<Real> to_stage(const Spinor<Real>& psi, const Place& place, int faces = 0) {
  return {{{chiral_half(psi, 0), chiral_half(psi, 1)}}, place, faces};
}

// S1 mixes slices, so the hops are staged.
template <class Hop, class Term, class Store>
KDSLASH_INLINE void stage_hops(const Hop& hop, const Term& term, const Store& output, const Team& team,
                               const TeamWork& work) {
  using Real = typename Hop::Real;
  auto* const stage = reinterpret_cast<Staged<Real>*>(work.stage);
  if constexpr (Term::staging == Staging::Hops) term.prepare(team, stage, work.items);
  hop.prepare(team, work);
  for_each_site(hop, team, work, [&](int item, const auto& site) {
    stage[item] = to_stage(site.faces == Site::skipped ? zeros<Real, 12>() : hop(site), site.place, site.faces);
  });
  const auto store = [&](const auto& result_of) {
    for_each_item(team, work, [&](int item) {
      if (Hop::split && stage[item].faces == Site::skipped) return;
      output(stage[item].place, result_of(item));
      hop.boundary.stored(stage[item].place, stage[item].faces);
    });
  };
  if constexpr (Term::staging == Staging::Flavours) {
    team.team_barrier();
    store([&](int item) { return term.finish(stage, item); });
  } else {
    // A GPU thread asks for its x now, so that the load is under way while the team waits and mixes. Idle threads set
    // it too: a value left undefined on one path would hold its registers all through the hop.
    const auto fetch_x = [&](int item) { return term.template fetch<Hop::lanes>(stage[item].place); };
    using Fetched = decltype(fetch_x(0));
    const Fetched early = DeviceTraits::gpu && team.team_rank() < work.items ? fetch_x(team.team_rank()) : Fetched{};
    await_copies();
    team.team_barrier();
    term.mix(team, stage, work.items);
    store([&](int item) { return term.finish(stage, item, work.items, DeviceTraits::gpu ? early : fetch_x(item)); });
  }
}

// S1 is a number and S2 mixes slices. So it is x that is staged, ahead of the hops, which then stay in registers.
template <class Hop, class Term, class Store>
KDSLASH_INLINE void stage_x(const Hop& hop, const Term& term, const Store& output, const Team& team,
                            const TeamWork& work) {
  auto* const stage = reinterpret_cast<Staged<typename Hop::Real>*>(work.stage);
  term.prepare(team, stage, work.items);
  for_each_item(team, work, [&](int item) {
    const Place place = hop.place(work, item);
    stage[item] = to_stage(term.template x<Hop::lanes>(place), place);
  });
  hop.prepare(team, work);
  await_copies();
  team.team_barrier();
  term.mix(team, stage, work.items);
  for_each_site(hop, team, work, [&](int item, const auto& site) {
    if (site.faces == Site::skipped) return;
    output(site.place, term.finish(stage, item, work.items, hop(site)));
    hop.boundary.stored(site.place, site.faces);
  });
}

}  // namespace kdslash
