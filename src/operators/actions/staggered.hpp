// Staggered fermions, plain and improved: M = 2 mass - H.
#pragma once

#include "core/misuse.hpp"
#include "operators/actions/wilson.hpp"

namespace kdslash {

// The Schur form is A times the Schur complement, and H† = -H.
inline Factors staggered_factors(double mass, Form form, Dagger dagger) {
  Factors factors = usual_factors(form, dagger);
  if (standard_form(form) == Form::Schur)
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
          .solvers = Solvers{.methods = {Method::Cg, Method::BiCgStab}, .positive = true, .schur_factor = 2 * mass}};
}

inline Parameters parameters_of(Staggered& p) { return {mass(p.mass)}; }
inline Description description_of(const Staggered& p) {
  return staggered_type(p.mass, {.family = Family::Staggered, .spins = 1, .face_spins = 1}, 570);
}

inline std::string_view name_of(const ImprovedStaggered& p) {
  constexpr std::array<std::string_view, 3> names = {ImprovedStaggered::name, "asqtad", "hisq"};
  return names.at(static_cast<std::size_t>(checked(p.improvement, Improvement::Hisq, "Improvement")));
}

inline Parameters parameters_of(ImprovedStaggered& p) {
  const Parameter tadpole = {
      .name = "tadpole", .help = "For asqtad: the tadpole factor u0", .value = &p.tadpole, .positive = true};
  if (p.improvement == Improvement::Asqtad) return {mass(p.mass), tadpole};
  if (p.improvement == Improvement::Hisq)
    return {mass(p.mass),
            {"naik-epsilon", "For hisq: the correction of the Naik term for a heavy quark", &p.naik_epsilon}};
  return {mass(p.mass),
          {"fat", "Fat links for improved-staggered; by default asqtad, from --gauge", &p.fat_links},
          {"long", "Long links with their coefficient; by default asqtad, from --gauge", &p.long_links},
          tadpole};
}
inline Description description_of(const ImprovedStaggered& p) {
  const bool hisq = p.improvement == Improvement::Hisq;
  const auto address = [](const Parameter::Links& links) {
    return links ? static_cast<const void*>(&links->data()) : nullptr;
  };
  Description description =
      staggered_type(p.mass,
                     {.family = Family::Staggered,
                      .spins = 1,
                      .face_spins = 1,
                      .depth = 3,
                      .improved = [p](const GaugeField& thin) { return staggered_links(thin, p); },
                      .improved_by = concat(std::hexfloat, p.tadpole, ' ', p.naik_epsilon, ' ', address(p.fat_links),
                                            ' ', address(p.long_links)),
                      .long_phases = hisq,
                      .given_links = p.fat_links,
                      .reads_gauge = !p.fat_links || !p.long_links},
                     1146);
  if (hisq && p.tadpole != 1) description.objection = "--tadpole does not apply to hisq, whose links are made unitary";
  if (!description.stencil.reads_gauge && (p.tadpole != 1 || p.naik_epsilon != 0))
    description.objection = "--tadpole and --naik-epsilon do not apply where --fat and --long give all the links";
  if (!hisq && p.naik_epsilon != 0) description.objection = "--naik-epsilon applies to hisq alone";
  return description;
}

}  // namespace kdslash
