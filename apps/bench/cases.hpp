// The cases that bench runs.
#pragma once

#include "cli/geometry.hpp"

namespace kdslash::app {

struct Case {
  Action action;
  Form form;
  OperatorOptions options;
  Geometry geometry;
  Transport transport = Transport::Auto;
  bool solve = false;  // then what is timed is an iteration of suite_solver on `form`, in the precision of `options`
  // A case of the suite of solvers has a name, and what is timed is its whole solve.
  std::string label = {};
  std::optional<Method> method = std::nullopt;
  std::vector<double> shifts = {};
  // Of multigrid. With one, what is timed is the coarse operator that it makes of `form`.
  std::optional<Extents> block = std::nullopt;
};

inline std::string form_name(const Case& item) {
  return item.block ? "coarse" : item.solve ? "solve" : std::string(name(item.form));
}
SolverOptions suite_solver(const Case& item);
OperatorOptions in_double(OperatorOptions options);

// Every combination of the lists that exists, or with --suite the suite's cases that pass the lists. Cases that share a
// reference result are adjacent. Collective.
std::vector<Case> choose_cases(const Settings& settings);
std::size_t suite_size(const std::string& suite);
// False, with a warning, for a transport that `--transport all` must leave out. Refuses one that was named. Collective.
bool transport_works(const Settings& settings, const Geometry& geometry, Transport transport);

// The sites that a timed call reads and writes.
Sites input_sites(const Case& item);
Sites output_sites(const Case& item);

// An estimate of the bytes that each rank needs.
double memory_bytes(const Settings& settings, const Case& item);

}  // namespace kdslash::app
