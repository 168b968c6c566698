// The cases that bench runs.
#pragma once

#include "cli/links.hpp"
#include "operators/cost.hpp"

namespace kdslash::app {

// What is timed.
enum class Timed : std::uint8_t {
  Operator,
  Coarse,     // the coarse operator that multigrid makes of `form`
  Iteration,  // one of Cg on `form`, in the precision of `options`
  Solve,      // a whole one, of the suite of solvers
};

struct Case {
  Action action;
  Form form;
  OperatorOptions options;
  Geometry geometry;
  Transport transport = Transport::Auto;
  Timed timed = Timed::Operator;
  // Of a Solve.
  std::string label = {};
  Method method = Method::Cg;
  std::vector<double> shifts = {};

  bool solves() const { return timed == Timed::Iteration || timed == Timed::Solve; }
  // Applications of `form` in an iteration of Cg, or else in a call.
  int forms() const { return solves() && !describe(action).schur.positive() ? 2 : 1; }
};

inline std::string form_name(const Case& item) {
  return item.timed == Timed::Coarse ? "coarse" : item.solves() ? "solve" : std::string(name(item.form));
}

// The bound on the residual of a Solve, which has rounding errors of its own, or on the error of an Iteration's x.
inline double solution_tolerance(const Case& item) {
  return item.timed == Timed::Solve ? 1.001 * SolverOptions().tolerance : 1e-5;
}

// The keys that only the solvers know of a case that is no Timed::Operator. Its `memory_bytes` are those beside the
// links and two fields. It refuses a case that they cannot run.
Json plan_solver_case(const Case& item);

// These three are in suites.cpp.
std::vector<Case> suite_cases(const Settings& settings);
// Sets the batches and the links of `settings.suite`, where no option does.
void take_suite_defaults(Settings& settings);
// Those of a run of a suite that conforms, on GPUs or on CPUs.
Settings suite_settings(const std::string& suite, int ranks, bool gpu);

inline Case coarse_case(const Settings& settings, const Action& action, const Geometry& geometry) {
  for (const char* option :
       {"--form", "--precision", "--reconstruct", "--dagger", "--halo-precision", "--link-precision"}) {
    if (settings.has(option)) throw Error(concat("--coarse and ", option, " do not go together; leave one out"));
  }
  Case item = {action, Form::Full, operator_options(settings, action), geometry, Transport::Auto, Timed::Coarse};
  item.options.precision = Precision::Single;
  return item;
}

inline std::vector<Case> listed_cases(const Settings& settings, const std::vector<Action>& actions) {
  const Geometry geometry = choose_geometry(settings, actions, benchmark_extents());
  if (settings.coarse)
    return mapped(actions, [&](const Action& action) { return coarse_case(settings, action, geometry); });
  std::vector<Case> cases;
  for (const Action& action : actions) {
    for (const Form form : settings.forms) {
      if (!has_form(action, form)) continue;
      for (const OperatorOptions& options : storages(settings, action))
        cases.push_back({action, form, options, geometry});
    }
  }
  return cases;
}

inline std::vector<Case> sized_cases(Settings settings) {
  const std::vector<Action> actions = usable_actions(settings);
  if (settings.sizes.empty()) return listed_cases(settings, actions);
  if (settings.lattice || settings.local_lattice)
    throw Error("--sizes sets the lattice; leave --lattice and --local-lattice out");
  if (!link_files(settings, actions).empty())
    throw Error("--sizes sets the lattice, so links cannot come from a file; use --gauge weak");
  std::vector<Case> cases;
  for (const int size : settings.sizes) {
    settings.local_lattice = {size, size, size, size};
    std::ranges::copy(listed_cases(settings, actions), std::back_inserter(cases));
  }
  return cases;
}

// False, with a warning, for a transport that `--transport all` must leave out. Refuses one that was named. A dry run
// for other ranks cannot tell. Collective.
inline bool transport_works(const Settings& settings, const Geometry& geometry, Transport transport) {
  if (settings.ranks || (settings.dry_run && !settings.all_transports)) return true;
  try {
    if (settings.all_transports && transport == Transport::Device && mpi_awareness() == Awareness::Unknown)
      throw Error("transport device cannot work unless MPI is GPU-aware, which this one does not say; name it to try");
    check_transport(make_lattice(settings, geometry, transport));
    return true;
  } catch (const Error& error) {
    if (!settings.all_transports) throw;
    const std::string cause = error.what();
    warn(MPI_COMM_WORLD, cause.substr(0, cause.rfind(';')) + "; it is left out");
    return false;
  }
}

// Every combination of the lists that exists, or with --suite the suite's cases that pass the lists. Cases that share a
// reference result are adjacent. Collective.
inline std::vector<Case> choose_cases(const Settings& settings) {
  const std::vector<Case> plain = settings.suite.empty() ? sized_cases(settings) : suite_cases(settings);
  std::vector<Case> cases;
  for (const Transport transport : settings.transports) {
    if (!transport_works(settings, plain.front().geometry, transport)) continue;
    for (const Case& item : plain) cases.emplace_back(item).transport = transport;
  }
  return cases;
}

// The keys that tell its result from others.
inline Json describe_case(const Settings& settings, const Case& item) {
  Json entry = describe_case(settings, item.action, item.options, item.geometry);
  entry.update({{"form", form_name(item)},
                {"dagger", settings.dagger},
                {"partition", partitioned_axes(item.geometry)},
                {"transport", name(item.transport)}});
  if (item.timed == Timed::Solve) entry.update({{"case", item.label}, {"solver", name_of_choice(item.method)}});
  if (!item.shifts.empty()) entry["shifts"] = item.shifts;
  return entry;
}

// The sites that a timed call writes, and those that it reads.
inline Sites output_sites(const Case& item) {
  return item.form == Form::Hop ? Sites::Even : is_schur(item.form) ? item.options.parity : Sites::All;
}
inline Sites input_sites(const Case& item) { return item.form == Form::Hop ? Sites::Odd : output_sites(item); }

// An estimate of the bytes that each rank needs.
inline double memory_bytes(const Settings& settings, const Case& item) {
  OperatorOptions options = item.options;
  if (item.solves()) options.precision = Precision::Double;
  return links_and_fields_memory(settings, item.geometry, item.action, options,
                                 item.solves() ? Sites::All : output_sites(item)) +
         (item.timed == Timed::Operator ? operator_memory(item.geometry, item.action, item.form, options)
                                        : plan_solver_case(item).at("memory_bytes").get<double>());
}

}  // namespace kdslash::app
