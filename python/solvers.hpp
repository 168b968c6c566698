// The bindings of solvers, modes and the pion.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "kdslash/solver.hpp"
#include "options.hpp"

namespace nb = nanobind;

namespace kdslash::python {

// One of several ranks cannot stop alone.
inline void heed_interrupt(int ranks) {
  if (ranks == 1 && PyErr_CheckSignals() != 0) throw nb::python_error();
}

template <class Limits>
Limits interruptible(Limits options, const GaugeField& gauge) {
  options.progress = [ranks = gauge.lattice().ranks()](int /*iteration*/, double /*residual*/) {
    heed_interrupt(ranks);
  };
  return options;
}

// A Solver or a MultiSolver, and the 4D quark of a 5D action.
class AnySolver {
 public:
  AnySolver(const GaugeField& gauge, const std::string& name, const Texts& texts, const GivenLinks& links,
            const std::optional<Modes>& modes) {
    Options options(texts);
    action_ = action_of(options, name, links);
    const OperatorOptions storage = options.operator_options();
    SolverOptions solver = limits_ = interruptible(options.take<SolverOptions>(), gauge);
    solver.modes = modes;
    std::vector<double> shifts, masses;
    options.take(Parameters{{"shifts", shifts, ""}, {"masses", masses, ""}});
    options.finish();
    if (!shifts.empty() && !masses.empty()) throw Error("shifts and masses do not go together; leave one out");
    several = static_cast<int>(shifts.size() + masses.size());
    if (several == 0) one_.emplace(gauge, action_, storage, solver);
    if (!shifts.empty()) many_ = MultiSolver::for_shifts(gauge, action_, shifts, storage, solver);
    if (!masses.empty()) many_ = MultiSolver::for_masses(gauge, action_, masses, storage, solver);
  }

  FermionField field() const { return one_ ? one_->make_field() : many_->make_field(); }

  std::pair<SolveResult, std::vector<FermionField>> solve(const FermionField& b,
                                                          const std::optional<FermionField>& guess, bool adjoint) {
    const Dagger dagger = adjoint ? Dagger::Yes : Dagger::No;
    if (adjoint) alone("dagger");
    std::vector<FermionField> x;
    while (std::ssize(x) < std::max(several, 1)) x.push_back(field());
    if (!guess) return {one_ ? one_->solve(x[0], b, dagger) : many_->solve(x, b), x};
    copy(x[0], *guess);
    return {alone("a guess").solve_from(x[0], b, dagger), x};
  }

  std::pair<SolveResult, std::vector<FermionField>> solve_physical(const FermionField& source) {
    FermionField quark(source.lattice(), {}, Precision::Double);
    return {alone("physical").solve_physical(quark, source), {quark}};
  }

  void set_parameters(const GaugeField& gauge, const Texts& texts, const GivenLinks& links) {
    const Action action = changed(action_, texts, links);
    alone("set_parameters").set_parameters(gauge, action);
    action_ = action;
  }

  void set_links(const GaugeField& gauge) { alone("set_links").set_links(gauge); }

  Modes modes() { return alone("modes").modes(); }

  void set_limits(const Texts& texts) {
    Options options(texts);
    const SolverOptions limits = options.take(limits_);
    one_ ? one_->set_limits(limits.tolerance, limits.max_iterations)
         : many_->set_limits(limits.tolerance, limits.max_iterations);
    limits_ = limits;
  }

  int several = 0;  // shifts or masses

 private:
  Solver& alone(const char* what) {
    if (!one_) throw Error(concat(what, " does not go with shifts or masses"));
    return *one_;
  }

  Action action_;
  SolverOptions limits_;
  std::optional<Solver> one_;
  std::optional<MultiSolver> many_;
};

inline void bind_solvers(nb::module_& module) {
  nb::class_<SolveResult>(module, "Outcome")
      .def_ro("converged", &SolveResult::converged)
      .def_ro("iterations", &SolveResult::iterations)
      .def_ro("residual", &SolveResult::residual)
      .def_ro("seconds", &SolveResult::seconds)
      .def_prop_ro("sloppy", [](const SolveResult& result) { return name(result.sloppy); })
      .def_ro("raised_precision", &SolveResult::raised_precision)
      .def_ro("setup_seconds", &SolveResult::setup_seconds)
      .def_prop_ro("solver", [](const SolveResult& result) { return name(result.method); })
      .def_prop_ro("levels",
                   [](const SolveResult& result) {
                     return mapped(result.levels,
                                   [](const Level& level) { return std::pair(level.lattice, level.vectors); });
                   })
      .def_ro("failure", &SolveResult::failure);
  nb::class_<Modes>(module, "Modes")
      .def_ro("eigenvalues", &Modes::eigenvalues)
      .def_ro("residuals", &Modes::residuals)
      .def_prop_ro("vectors", [](const Modes& modes) { return modes.vectors; })
      .def_ro("converged", &Modes::converged)
      .def_ro("failure", &Modes::failure)
      .def_ro("applications", &Modes::applications)
      .def_ro("seconds", &Modes::seconds);
  module.def("eigen",
             [](const GaugeField& gauge, const std::string& name, const Texts& texts, const GivenLinks& links) {
               Options options(texts);
               const Action action = action_of(options, name, links);
               Form form = Form::Schur;
               options.take(Parameters{{"form", form, ""}});
               const OperatorOptions storage = options.operator_options();
               const EigenOptions eigen = interruptible(options.take<EigenOptions>(), gauge);
               options.finish();
               return lowest_modes(gauge, action, eigen, form, storage);
             });
  nb::class_<AnySolver>(module, "Solver")
      .def(nb::init<const GaugeField&, const std::string&, const Texts&, const GivenLinks&,
                    const std::optional<Modes>&>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("modes", &AnySolver::modes)
      .def_ro("several", &AnySolver::several)
      .def("field", &AnySolver::field)
      .def("solve", &AnySolver::solve, nb::arg(), nb::arg().none(), nb::arg())
      .def("set_limits", &AnySolver::set_limits)
      .def("solve_physical", &AnySolver::solve_physical)
      .def("set_parameters", &AnySolver::set_parameters)
      .def("set_links", &AnySolver::set_links);
  nb::class_<PionResult>(module, "Pion")
      .def_ro("correlator", &PionResult::correlator)
      .def_ro("solves", &PionResult::solves)
      .def_ro("unresolved_slices", &PionResult::unresolved_slices)
      .def_prop_ro("propagator", [](const PionResult& result) { return result.propagator; });
  const auto correlate = [](const GaugeField& gauge, const std::string& name, const Texts& texts,
                            const GivenLinks& links, const std::optional<Modes>& modes) {
    Options options(texts);
    const Action action = action_of(options, name, links);
    auto pion = options.take<PionOptions>();
    options.take(Parameters{{"propagator", pion.keep_propagator, ""}});
    const OperatorOptions storage = options.operator_options();
    SolverOptions solver = interruptible(options.take<SolverOptions>(), gauge);
    solver.modes = modes;
    options.finish();
    return pion_correlators(gauge, action, pion, storage, solver);
  };
  module.def("pion", correlate, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace kdslash::python
