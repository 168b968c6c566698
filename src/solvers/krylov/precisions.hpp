// An action in each precision that a solver needs.
#pragma once

#include "kdslash/solver.hpp"
#include "operators/operator_impl.hpp"

namespace kdslash {

// The options of each member of Operators, on links that can take any. `named` is the user's sloppy precision. Without
// one, sloppy_options are the fastest that are not narrower than `narrowest`.
OperatorOptions exact_options(OperatorOptions options);
OperatorOptions sloppy_options(const Extents& local, const Action& action, OperatorOptions options,
                               std::optional<Precision> named, Precision narrowest = Precision::Half);
OperatorOptions narrow_options(OperatorOptions options, Precision precision);
OperatorOptions single_options(const Action& action, OperatorOptions sloppy);
std::optional<OperatorOptions> judge_options(OperatorOptions options);  // empty if those are the exact ones

// With sloppy_options, or as near to them as the links and the memory allow. Empty where those are the exact ones.
std::optional<Operator> make_sloppy(LinkSource& links, const Action& action, const OperatorOptions& options,
                                    std::optional<Precision> named, Precision narrowest = Precision::Half);

// The operators that only some solves need.
struct Extras {
  bool single = false;
  bool narrow = false;
};

class Operators {
 public:
  Operators(LinkSource& links, const Action& action, const OperatorOptions& options, std::optional<Precision> named,
            Extras extras);

  using Prepare = std::function<Operator::Impl::Change(const Operator::Impl&)>;
  // Changes all of them, each as `prepare` says, or refuses and changes none. Returns false if `sloppy` and `single`
  // could not store the new links, and have become others.
  bool change(LinkSource& links, const Prepare& prepare);
  // For another staggered mass.
  void set_action(const Action& action) const;

  Operator exact;   // in double
  Operator judge;   // whose residual counts; may be `exact`
  Operator sloppy;  // may be `exact`
  // For work that 16 bits cannot resolve. It is `sloppy` unless that is in half precision, and then `exact` unless it
  // was asked for.
  Operator single;
  // On narrow links, in half and in double: see solve/narrow_solver.hpp.
  std::optional<Operator> narrow, nearby;

 private:
  void make_sloppy_ones(LinkSource& links, const Action& action);

  OperatorOptions options_;
  std::optional<Precision> named_;
  bool with_single_;
};

}  // namespace kdslash
