// Runs passes: picks the kernels and their launch shape, and chains the hops of a Schur form.
#pragma once

#include <map>

#include "operators/kernels/pass.hpp"

namespace kdslash {

// What the kernels read that depends on the links.
struct PackedFields {
  PackedLinks links = {};
  PackedLinks long_links = {};
  CloverField clover = {};
};

// How an operator stores the links that it may compress.
inline LinkFormat link_format(const OperatorOptions& options, const Stencil& stencil) {
  return {options.precision,      options.reconstruct, stencil.depth,
          options.temporal_gauge, stencil.long_phases, options.link_precision.has_value()};
}

// And the fat links that go with such long ones.
inline LinkFormat fat_format(const LinkFormat& of_long_links) {
  return {.precision = of_long_links.precision, .reconstruct = Reconstruct::Eighteen, .narrow = of_long_links.narrow};
}

class PassRunner {
 public:
  // Builds the halo; take must follow. `label` names the action to the tuner. Collective.
  PassRunner(const Lattice& lattice, std::string_view label, const Description& action, const OperatorOptions& options);

  // These make the fields for other links or parameters, or refuse, and change nothing. Collective.
  PackedFields pack(const GaugeField& gauge, const Description& action) const;
  PackedFields pack(const StaggeredLinks& links) const;
  // Empty if the parameters need the links again.
  std::optional<PackedFields> rescaled(const Description& action) const;
  // Puts such fields to use, and cannot refuse.
  void take(PackedFields fields, const Stencil& stencil);

  bool interior_only = false;  // leaves out the halo, to time this rank alone

  const PassContext& context() const { return context_; }
  // Throws if the term needs an inverse that the clover term lacks.
  PassTerm prepare(const SiteTerm& term) const;

  // Whether a hop can run an epilogue in its own kernels.
  bool takes_epilogue() const;
  // With `phases`, each phase waits for the one before and adds its time there. Collective.
  void run(std::span<const Pass> passes, Phases* phases = nullptr);

 private:
  Family family(const Pass& pass) const;
  const LaunchShape& shape(Family family, const Pass& pass);
  Pass without_exchange(Pass pass) const;
  void hop(Pass pass, Chain chain, Phases* phases);

  PassContext context_;
  bool doublet_;
  Precision precision_;
  LinkFormat format_;
  std::optional<Tuner> tuner_;
  std::string case_name_;
  std::map<std::pair<Family, bool>, LaunchShape> shapes_;  // by family, and whether the pass reads x
};

}  // namespace kdslash
