#include "options.hpp"

namespace kdslash::python {
namespace {

using namespace app;

// The library judges the range.
int parse_count(const std::string& text) {
  if (const auto value = number_in<int>(text)) return *value;
  throw Error("expected an integer");
}

Choices<bool> switches() { return {{"true", true}, {"false", false}, {"on", true}, {"off", false}}; }

std::string keyword(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace

void Options::take(const std::string& name, const std::function<void(const std::string&)>& read) {
  const auto given = texts_.extract(name);
  try {
    if (given) read(given.mapped());
  } catch (const Error& error) {
    throw Error(concat(name, ' ', in_quotes(given.mapped()), ": ", error.what()));
  }
}

Action Options::action(Action action, const GivenLinks& links) {
  if (texts_.contains("mass") && texts_.contains("masses"))
    throw Error("mass would be ignored: masses takes its place");
  std::size_t attached = 0;
  for (const Parameter& parameter : parameters(action)) {
    if (const auto* slot = std::get_if<Parameter::Links*>(&parameter.value)) {
      if (texts_.contains(parameter.name)) throw Error(parameter.name + " takes links, as kdslash.gauge gives them");
      attached += links.count(parameter.name);
      if (links.contains(parameter.name)) **slot = links.at(parameter.name);
    }
    take(keyword(parameter.name), [&](const std::string& text) { parse_parameter(parameter, text); });
  }
  if (attached < links.size()) throw Error("links are an option of improved-staggered alone, as fat and long");
  for (Action& other : named_actions()) {
    for (const Parameter& parameter : parameters(other)) {
      const auto given = texts_.find(keyword(parameter.name));
      if (given == texts_.end()) continue;
      const std::string text = given->second;
      take(keyword(parameter.name), [&](const std::string&) { parse_parameter(parameter, text); });
      refuse_parameter(keyword(parameter.name), text, {action});
    }
  }
  return action;
}

LatticeOptions Options::lattice_options(MPI_Comm comm) {
  LatticeOptions options;
  take("grid", options.grid, parse_extents);
  take("partition", options.partition, parse_axes);
  choose("transport", options.transport, all_transports());
  choose("overlap", options.overlap, switches());
  take("cartesian_axes", [&](const std::string& text) {
    std::array<int, 4> axes = {-1, -1, -1, -1};
    if (text.size() > axes.size()) throw Error("expected a letter of xyzt for each dimension");
    for (std::size_t d = 0; d < text.size(); ++d) axes.at(d) = parse_choice(text.substr(d, 1), all_axes());
    if (options.grid) throw Error("the communicator gives the grid; leave grid out");
    options = placed_as(comm, axes, options);
  });
  return options;
}

StoutSmearing Options::stout() {
  StoutSmearing smearing;
  const bool rho_given = texts_.contains("stout_rho");
  const bool steps_given = texts_.contains("stout_steps");
  take("stout_rho", smearing.rho, parse_real);
  take("stout_steps", smearing.steps, parse_count);
  take("stout_axes", smearing.axes, parse_axes);
  return unless_switched_off(smearing, rho_given, steps_given);
}

ReadOptions Options::stored_phases() {
  ReadOptions options;
  choose("stored_phases", options.stored_phases, all_stored_phases());
  take("link_length", options.link_length, parse_count);
  return options;
}

OperatorOptions Options::operator_options() {
  OperatorOptions options = {.stout = stout()};
  choose("precision", options.precision, all_precisions());
  choose("reconstruct", options.reconstruct, all_reconstructs());
  choose("time_boundary", options.time_boundary, all_time_boundaries());
  take("boundary_phase", options.boundary_phase, parse_phases);
  take("rhs", options.rhs, parse_count);
  choose("temporal_gauge", options.temporal_gauge, switches());
  choose("halo_precision", options.halo_precision, all_precisions());
  choose("parity", options.parity, all_parities());
  std::string cache;
  take("tune_cache", cache, parse_path);
  bool tune = !cache.empty();
  choose("tune", tune, switches());
  if (tune) options.tuner = Tuner(cache);
  return options;
}

SolverOptions Options::solver_options() {
  SolverOptions options;
  take("tolerance", options.tolerance, parse_real);
  take("max_iterations", options.max_iterations, parse_count);
  choose("solver", options.method, all_methods());
  choose("sloppy", options.sloppy, all_precisions());
  return options;
}

PionOptions Options::pion_options() {
  PionOptions options;
  choose("axis", options.axis, all_axes());
  take("masses", options.masses, parse_reals);
  choose("propagator", options.keep_propagator, switches());
  choose("source", options.source.kind, all_sources());
  take("source_at", options.source.at, parse_site);
  for (const char* name : {"source_weight", "source_steps"}) {
    if (texts_.contains(name) && options.source.kind != SourceKind::Shell)
      throw Error(concat(name, " would be ignored: it is for the source shell"));
  }
  take("source_weight", options.source.weight, parse_real);
  take("source_steps", options.source.steps, parse_count);
  return options;
}

void Options::finish() const {
  if (!texts_.empty())
    throw Error(concat("there is no option ", in_quotes(texts_.begin()->first), " here; help() lists them"));
}

}  // namespace kdslash::python
