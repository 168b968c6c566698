// The links that operators are made from.
#pragma once

#include "operators/actions/description.hpp"

namespace kdslash {

// It smears and fattens at the first call alone, so all operators that share one must have the same smearing and the
// same parameters of their fat links. Collective.
class LinkSource {
 public:
  explicit LinkSource(GaugeField gauge) : gauge_(std::move(gauge)) {}

  const Lattice& lattice() const { return gauge_.lattice(); }

  const GaugeField& thin(const StoutSmearing& stout) {
    if (!thin_) thin_ = stout_smeared(gauge_, stout);
    return *thin_;
  }

  const StaggeredLinks& improved(const StoutSmearing& stout, const Stencil& stencil) {
    if (!improved_) improved_ = stencil.improved(thin(stout));
    return *improved_;
  }

 private:
  GaugeField gauge_;
  std::optional<GaugeField> thin_;
  std::optional<StaggeredLinks> improved_;
};

Operator make_operator(LinkSource& links, const Action& action, const OperatorOptions& options);

}  // namespace kdslash
