// The bindings of solvers, modes and the pion.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "kdslash/solver.hpp"
#include "operators/actions/keywords.hpp"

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

// A Solver, with what Python may change a part of.
struct HeldSolver {
  Action action;
  SolverOptions limits;
  SolveTask task;  // unless a call gives another
  Solver solver;

  static SolveTask task_of(Keywords& options, SolveTask task) {
    task = options.take(task);
    options.take(Parameters{{"form", task.form, ""}});
    return task;
  }

  static void make(HeldSolver* place, const GaugeField& gauge, const std::string& name, const Texts& texts,
                   const GivenFields& links, const std::optional<Modes>& modes) {
    Keywords options(texts);
    const Action action = action_of(options, name, links);
    const OperatorOptions storage = options.operator_options();
    const SolverOptions limits = interruptible(options.take<SolverOptions>(), gauge);
    const SolveTask task = task_of(options, {});
    options.finish();
    SolverOptions with_modes = limits;
    with_modes.modes = modes;
    new (place) HeldSolver{action, limits, task, Solver(gauge, action, storage, with_modes, task)};
  }

  // The last is whether there are shifts or masses.
  std::tuple<SolveResult, std::vector<FermionField>, bool> solve(const FermionField& b, const Texts& texts,
                                                                 const std::vector<FermionField>& guesses,
                                                                 bool adjoint) const {
    Keywords options(texts);
    const bool replaces = texts.contains("shifts") || texts.contains("masses") || texts.contains("form");
    SolveTask own = task_of(options, replaces ? SolveTask() : task);
    options.finish();
    own.dagger = adjoint ? Dagger::Yes : Dagger::No;
    own.from_guess = !guesses.empty();
    if (own.from_guess && std::ssize(guesses) != own.solutions())
      throw Error(concat("there are ", own.solutions(), " solutions, but ", guesses.size(), " guesses"));
    std::vector<FermionField> x;
    while (std::ssize(x) < own.solutions()) x.push_back(solver.make_field());
    for (std::size_t j = 0; j < guesses.size(); ++j) copy(x[j], guesses[j]);
    return {solver.solve(x, b, own), x, own.several() > 0};
  }

  std::tuple<SolveResult, std::vector<FermionField>, bool> solve_physical(const FermionField& source) const {
    if (task.several() > 0 || task.form != Form::Full || !task.tolerances.empty())
      throw Error("physical does not go with shifts, masses, tolerances or a form");
    FermionField quark(source.lattice(), {}, Precision::Double);
    return {solver.solve_physical(quark, source), {quark}, false};
  }

  void set_parameters(const GaugeField& gauge, const Texts& texts, const GivenFields& links) {
    if (texts.contains("mass") && !task.masses.empty()) throw Error("mass would be ignored: masses takes its place");
    const Action next = changed(action, texts, links);
    solver.set_parameters(gauge, next);
    action = next;
  }

  void set_limits(const Texts& texts) {
    const SolverOptions next = Keywords(texts).take(limits);
    solver.set_limits(next.tolerance, next.max_iterations);
    limits = next;
    if (texts.contains("tolerance")) task.tolerances.clear();
  }
};

inline void bind_solvers(nb::module_& module) {
  nb::class_<SolveResult>(module, "Outcome")
      .def_ro("converged", &SolveResult::converged)
      .def_ro("iterations", &SolveResult::iterations)
      .def_ro("residual", &SolveResult::residual)
      .def_ro("seconds", &SolveResult::seconds)
      .def_prop_ro("sloppy", [](const SolveResult& result) { return name(result.sloppy); })
      .def_prop_ro("link_precision",
                   [](const SolveResult& result) {
                     return result.link_precision ? std::optional(name_of_choice(*result.link_precision))
                                                  : std::nullopt;
                   })
      .def_ro("raised_precision", &SolveResult::raised_precision)
      .def_ro("setup_seconds", &SolveResult::setup_seconds)
      .def_prop_ro("solver", [](const SolveResult& result) { return name(result.method); })
      .def_prop_ro("levels",
                   [](const SolveResult& result) {
                     return mapped(result.levels,
                                   [](const Level& level) { return std::pair(level.lattice, level.vectors); });
                   })
      .def_prop_ro("level_ranks",
                   [](const SolveResult& result) { return mapped(result.levels, std::mem_fn(&Level::ranks)); })
      .def_prop_ro(
          "each_converged",
          [](const SolveResult& result) { return mapped(result.sources, std::mem_fn(&SourceResult::converged)); })
      .def_ro("failure", &SolveResult::failure);
  nb::class_<Modes>(module, "Modes")
      .def_ro("eigenvalues", &Modes::eigenvalues)
      .def_ro("residuals", &Modes::residuals)
      .def_prop_ro("vectors", [](const Modes& modes) { return modes.vectors; })
      .def_ro("converged", &Modes::converged)
      .def_ro("failure", &Modes::failure)
      .def_ro("applications", &Modes::applications)
      .def_ro("seconds", &Modes::seconds)
      .def("save_setup", [](const Modes& modes, const std::filesystem::path& path) { save_setup(modes, path); });
  module.def("eigen",
             [](const GaugeField& gauge, const std::string& name, const Texts& texts, const GivenFields& links) {
               Keywords options(texts);
               const Action action = action_of(options, name, links);
               Form form = Form::Schur;
               options.take(Parameters{{"form", form, ""}});
               const OperatorOptions storage = options.operator_options();
               const EigenOptions eigen = interruptible(options.take<EigenOptions>(), gauge);
               options.finish();
               return lowest_modes(gauge, action, eigen, form, storage);
             });
  nb::class_<HeldSolver>(module, "Solver")
      .def("__init__", &HeldSolver::make, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("modes", [](const HeldSolver& held) { return held.solver.modes(); })
      .def("save_setup",
           [](const HeldSolver& held, const std::filesystem::path& path) { held.solver.save_setup(path); })
      .def("field", [](const HeldSolver& held) { return held.solver.make_field(); })
      .def("solve", &HeldSolver::solve)
      .def("solve_physical", &HeldSolver::solve_physical)
      .def("set_limits", &HeldSolver::set_limits)
      .def("set_parameters", &HeldSolver::set_parameters)
      .def("set_links", [](HeldSolver& held, const GaugeField& gauge) { held.solver.set_links(gauge); });
  nb::class_<PionResult>(module, "Pion")
      .def_ro("correlator", &PionResult::correlator)
      .def_ro("solves", &PionResult::solves)
      .def_ro("unresolved_slices", &PionResult::unresolved_slices)
      .def_prop_ro("propagator", [](const PionResult& result) { return result.propagator; });
  const auto correlate = [](const GaugeField& gauge, const std::string& name, const Texts& texts,
                            const GivenFields& links, const std::optional<Modes>& modes) {
    Keywords options(texts);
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
