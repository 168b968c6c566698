// Runs passes: picks the kernels and their launch shape, and orders packing, exchange, interior and exterior.
#pragma once

#include <map>

#include "operators/kernels/pass.hpp"

namespace kdslash {

class PassRunner {
 public:
  // Builds the halo; set_links must follow. `label` names the action to the tuner. Collective.
  PassRunner(const Lattice& lattice, std::string_view label, const Description& action, const OperatorOptions& options);

  // Each packs the links and builds any clover term, or refuses and changes nothing. Collective.
  void set_links(const GaugeField& gauge, const Description& action);
  void set_links(const StaggeredLinks& links, const Description& action);
  // Takes other parameters of the action, unless that needs set_links. Returns whether it did.
  bool set_coefficients(const Description& action);

  bool interior_only = false;  // leaves out the halo, to time this rank alone

  const PassContext& context() const { return context_; }
  // Throws if the term needs an inverse that the clover term lacks.
  PassTerm prepare(const SiteTerm& term) const;

  // With `phases`, each phase waits for the one before and adds its time there. Collective.
  void hop(const Pass& pass, Phases* phases);
  void on_site(const Pass& pass, Phases* phases) const;

 private:
  Family family(const Pass& pass) const;
  const LaunchShape& shape(Family family, const Pass& pass);

  PassContext context_;
  bool doublet_;
  Precision precision_;
  LinkFormat format_;
  std::optional<Tuner> tuner_;
  std::string case_name_;
  std::map<std::pair<Family, bool>, LaunchShape> shapes_;  // by family, and whether the pass reads x
};

}  // namespace kdslash
