// Staggered fermions, plain and improved: M = 2 mass - H.
#pragma once

#include "operators/actions/wilson.hpp"

namespace kdslash {

// The Schur form is A times the Schur complement, and H† = -H.
inline Factors staggered_factors(double mass, Recipe recipe, Dagger dagger) {
  Factors factors = usual_factors(recipe, dagger);
  if (recipe == Recipe::Schur || recipe == Recipe::Iterated)
    factors = {.after = {{}, {.number = -1}}, .diagonal = Product{.number = 2 * mass, .a = 1}};
  for (Product& product : factors.after) product.number *= dagger == Dagger::Yes ? -1 : 1;
  return factors;
}

inline Description staggered_type(double mass, const Stencil& stencil, double hop_flops) {
  return {.stencil = stencil,
          .slices = Slices{},
          .site_terms = site_terms({.identity = 2 * mass}),
          .forms = Forms{.factors = std::bind_front(staggered_factors, mass)},
          .flops = Flops{.hop = hop_flops, .combine = 12},
          .schur = SchurForm{Spectrum::Positive, 2 * mass}};
}

inline Parameters parameters_of(Staggered& p) { return {mass(p.mass)}; }
inline Description description_of(const Staggered& p) {
  return staggered_type(p.mass, {.family = Family::Staggered, .spins = 1, .face_spins = 1}, 570);
}

template <class Improved>
Description improved_type(const Improved& p, const LinkKey& key, const Parameter::Links& given_fat = std::nullopt) {
  const Stencil stencil = {.family = Family::Staggered,
                           .spins = 1,
                           .face_spins = 1,
                           .depth = 3,
                           .improved = [p](const GaugeField& thin) { return staggered_links(thin, p); },
                           .improved_by = key,
                           .long_phases = std::is_same_v<Improved, Hisq>,
                           .given_links = given_fat};
  return staggered_type(p.mass, stencil, 1146);
}

inline Parameter tadpole(double& value) { return {"tadpole", value, "For asqtad: the tadpole factor u0", above_zero}; }

inline Parameters parameters_of(Asqtad& p) { return {mass(p.mass), tadpole(p.tadpole)}; }
inline Description description_of(const Asqtad& p) { return improved_type(p, {.tadpole = p.tadpole}); }

inline Parameters parameters_of(Hisq& p) {
  return {mass(p.mass),
          {"naik-epsilon", p.naik_epsilon, "For hisq: the correction of the Naik term for a heavy quark"}};
}
inline Description description_of(const Hisq& p) { return improved_type(p, {.naik_epsilon = p.naik_epsilon}); }

inline Parameters parameters_of(ImprovedStaggered& p) {
  return {mass(p.mass),
          {"fat", p.fat_links, "Fat links for improved-staggered; by default asqtad, from the gauge field"},
          {"long", p.long_links, "Long links with their coefficient; by default asqtad, from the gauge field"},
          tadpole(p.tadpole)};
}
inline Description description_of(const ImprovedStaggered& p) {
  const auto identity = [](const Parameter::Links& links) { return links ? &links->data() : nullptr; };
  Description description =
      improved_type(p, {p.tadpole, 0, identity(p.fat_links), identity(p.long_links)}, p.fat_links);
  if (!description.stencil.reads_gauge() && p.tadpole != 1)
    description.objection = "`tadpole` does not apply where `fat` and `long` give all the links";
  return description;
}

}  // namespace kdslash
