// The links that operators are made from.
#pragma once

#include "core/message.hpp"
#include "gauge/stored_signs.hpp"
#include "operators/pass_runner.hpp"

namespace kdslash {

// It smears and fattens at the first call alone, so all operators that share one must have the same smearing, time
// boundary and parameters of their fat links. Collective.
class LinkSource {
 public:
  explicit LinkSource(GaugeField gauge) : gauge_(std::move(gauge)) {}

  const Lattice& lattice() const { return gauge_.lattice(); }

  const GaugeField& thin(const OperatorOptions& options, const Stencil& stencil) {
    if (!thin_) thin_ = stout_smeared(bare_links(gauge_, 1, use_of(options, stencil), "the links"), options.stout);
    return *thin_;
  }

  // Those that are built from bare thin links are bare too, so only given ones are looked at.
  const StaggeredLinks& improved(const OperatorOptions& options, const Stencil& stencil) {
    if (improved_) return *improved_;
    auto [fat, lengthy, error] = stencil.improved(stencil.reads_gauge() ? thin(options, stencil) : gauge_);
    if (!stencil.reads_gauge()) require_like_signs(fat, lengthy);
    const LinkUse use = use_of(options, stencil);
    if (stencil.improved_by.given_fat != nullptr) fat = bare_links(fat, 1, use, "the fat links");
    if (stencil.improved_by.given_long != nullptr) lengthy = bare_links(lengthy, 3, use, "the long links");
    return improved_.emplace(StaggeredLinks{fat, lengthy, error});
  }

  bool used() const { return thin_ || improved_; }

  // Whether an operator with these options can store them.
  bool suit(const OperatorOptions& options, const Stencil& stencil) {
    if (!stencil.improved) return can_pack(thin(options, stencil), link_format(options, stencil));
    const StaggeredLinks& links = improved(options, stencil);
    const LinkFormat format = link_format(options, stencil);
    return can_pack(links.fat_links, fat_format(format)) && can_pack(links.long_links, format);
  }

 private:
  static LinkUse use_of(const OperatorOptions& options, const Stencil& stencil) {
    return {stencil.family == Family::Staggered, options.time_boundary};
  }

  GaugeField gauge_;
  std::optional<GaugeField> thin_;
  std::optional<StaggeredLinks> improved_;
};

// For a caller that corrects its results, and so has no need to warn of what compression costs.
Operator make_operator(LinkSource& links, const Action& action, const OperatorOptions& options);

}  // namespace kdslash
