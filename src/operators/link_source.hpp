// The links that operators are made from.
#pragma once

#include "core/message.hpp"
#include "gauge/stored_signs.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {

// It smears and fattens at the first call alone, so all operators that share one must have the same smearing, time
// boundary and parameters of their fat links. Collective.
class LinkSource {
 public:
  explicit LinkSource(GaugeField gauge) : gauge_(std::move(gauge)) {}

  const Lattice& lattice() const { return gauge_.lattice(); }

  const GaugeField& thin(const OperatorOptions& options) {
    if (!thin_) thin_ = stout_smeared(bare(gauge_, "the links", options), options.stout);
    return *thin_;
  }

  const StaggeredLinks& improved(const OperatorOptions& options, const Stencil& stencil) {
    if (improved_) return *improved_;
    const auto [fat, lengthy, error] = stencil.improved(stencil.reads_gauge() ? thin(options) : gauge_);
    return improved_.emplace(
        StaggeredLinks{bare(fat, "the fat links", options), bare(lengthy, "the long links", options), error});
  }

 private:
  static GaugeField bare(const GaugeField& gauge, const std::string& what, const OperatorOptions& options) {
    const auto [links, held_sign] = bare_links(gauge, what);
    if (!held_sign || options.time_boundary == TimeBoundary::Antiperiodic) return links;
    throw BadSetting(
        what + " hold the antiperiodic sign, so `time-boundary` periodic could mean either boundary. " +
        "For antiperiodic fermions leave it out; for periodic ones give `boundary-phase` 0,0,0,1 in its place");
  }

  GaugeField gauge_;
  std::optional<GaugeField> thin_;
  std::optional<StaggeredLinks> improved_;
};

// For a solver, which corrects its results and so has no need to warn of what compression costs.
Operator make_operator(LinkSource& links, const Action& action, const OperatorOptions& options);

}  // namespace kdslash
