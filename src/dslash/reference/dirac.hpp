// The CPU reference: the formulas of docs/operators.md with dense matrices, on global coordinates. It shares no
// arithmetic or indexing with the kernels, so that the two cannot share a mistake.
#pragma once

#include "kdslash/operator.hpp"
#include "reference/site.hpp"

namespace kdslash {

// One application, apart from how its fields are stored.
struct Application {
  Action action;
  Form form = Form::Hop;
  Dagger dagger = Dagger::No;
  TimeBoundary time_boundary = TimeBoundary::Antiperiodic;
  int rhs = 1;
  Sites parity = Sites::Even;  // of the Schur forms
  std::array<double, 4> boundary_phase = {};
  StoutSmearing stout = {};
};

inline Application application_of(const Action& action, Form form, Dagger dagger, const OperatorOptions& options) {
  return {action,       form, dagger, options.time_boundary, options.rhs, options.parity, options.boundary_phase,
          options.stout};
}

namespace reference {

// Fat and long links serve ImprovedStaggered, in place of those in the action. Empty ones are built from the thin
// links.
struct Links {
  LinkField thin = nullptr;
  LinkField fat_links = nullptr;
  LinkField long_links = nullptr;
};

// The result as a function of the site. It reads only the neighbourhoods of the sites that it is asked for, and keeps
// the intermediate values, so it serves a few sites of a huge lattice as well as all sites of a small one. Which sites
// it reads does not depend on their values. A singular site term gives values that are not finite.
Field evaluate(const Extents& extents, const Application& application, const Links& links, const Field& psi);

}  // namespace reference
}  // namespace kdslash
