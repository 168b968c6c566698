// Composes passes into the forms of an operator.
#pragma once

#include "gauge/temporal_gauge.hpp"
#include "operators/link_source.hpp"
#include "operators/pass_runner.hpp"

namespace kdslash {

class Operator::Impl {
 public:
  // It has no links until it takes a Change.
  Impl(const Lattice& lattice, const Action& action, const OperatorOptions& options);

  const Lattice& lattice() const { return runner_->context().lattice; }
  const Description& description() const { return description_; }
  double tolerance() const;

  // The Factors of a form, ready for the kernels.
  struct Terms {
    std::optional<PassTerm> before;
    std::vector<PassTerm> after;
    std::optional<PassTerm> diagonal;
  };

  // Throws if one of them needs an inverse that does not exist.
  const Terms& terms(Recipe recipe, Dagger dagger);

  // Other links or parameters, ready for use. Whatever can refuse comes before `take`, so a refusal changes nothing,
  // and several operators can change all or none.
  struct Change {
    Action action;
    PackedFields fields = {};
    std::optional<TemporalGauge> frame = std::nullopt;
    double allowance = 0;      // which the tolerance gains on these links
    std::string caution = {};  // a warning, if compression costs accuracy on them
  };
  Change with_links(LinkSource& source, const Action& action) const;
  Change with_parameters(LinkSource& source, const Action& action) const;
  void take(const Change& change);
  void warn_and_take(const Change& change);
  // The same operator for another number of sources. It shares the packed links, and must not outlive a change of them.
  Operator with_sources(int rhs) const;
  // For one that differs in nothing that is packed, such as a staggered mass.
  void set_action(const Action& action);
  // Throws if the action does not have the form.
  Recipe offered(Form form) const;
  // The passes that make out = steps(in), which refer to `steps`. A caller may add work of its own to them.
  std::vector<Pass> passes(const FermionField& out, const FermionField& in, const Terms& steps, Dagger dagger);
  PassRunner& runner() { return *runner_; }
  void apply_in_frame(FermionField& out, const FermionField& in, Recipe recipe, Dagger dagger = Dagger::No,
                      Phases* phases = nullptr);

 private:
  friend class Operator;

  void check_field(const FermionField& field, const char* role) const;
  void check_fields(const FermionField& out, const FermionField& in, const Terms& steps) const;
  FermionSpan temporary();

  Action action_;
  Description description_;
  FieldShape shape_;
  OperatorOptions options_;
  std::optional<TemporalGauge> frame_;
  std::optional<PassRunner> runner_;
  double allowance_ = 0;
  std::map<std::pair<Recipe, Dagger>, Terms> terms_;
  std::optional<FermionField> temporary_;  // one parity, which serves as either
  std::optional<FermionField> rotated_;
};

}  // namespace kdslash
