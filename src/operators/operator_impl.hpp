// Composes passes into the forms of an operator.
#pragma once

#include "gauge/temporal_gauge.hpp"
#include "operators/link_source.hpp"
#include "operators/pass_runner.hpp"

namespace kdslash {

// What a solver has done along with an application, whose output must then hold one parity.
struct Fusion {
  const Epilogue* epilogue = nullptr;
  // An adjoint may begin with a pass without D. Given the output of the adjoint that will next be applied to this
  // result, that pass is done now, and the next application says that it is `begun`.
  const FermionField* adjoint_out = nullptr;
  bool begun = false;
  // If given, a Schur form's diagonal term gives way to `of_addend` times this, and its hops get a factor.
  const FermionField* addend = nullptr;
  double of_addend = 1;
  double of_hops = 1;
};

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

  // As in LinearOperator, for a Schur form.
  bool replayable() const { return !runner_->context().exchange || runner_->context().exchange->replayable(); }

  // Other links or parameters, ready for use. Whatever can refuse comes before `take`, so a refusal changes nothing,
  // and a Solver changes all of its operators or none.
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
  // No packed field depends on it.
  void set_mass(double value);
  // Throws if the action does not have the form.
  Recipe offered(Form form) const;
  void apply_in_frame(FermionField& out, const FermionField& in, Recipe recipe, Dagger dagger = Dagger::No,
                      const Fusion& fusion = {}, Phases* phases = nullptr);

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
