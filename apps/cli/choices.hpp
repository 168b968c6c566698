// From the options to actions and their operators' options.
#pragma once

#include <cstdlib>

#include "cli/link_sources.hpp"
#include "cli/table.hpp"
#include "core/system.hpp"

namespace kdslash::app {

// Those that the action takes, with the first precision and compression of the lists.
inline OperatorOptions operator_options(const Settings& settings, const Action& action) {
  OperatorOptions options = settings.options;
  if (!takes_sources(action)) options.rhs = 1;
  if (!hops_on_gauge(settings, {action})) options.stout = {};
  return options;
}

// The same for every precision and compression.
inline std::vector<OperatorOptions> storages(const Settings& settings, const Action& action) {
  std::vector<OperatorOptions> all;
  for (const Precision precision : settings.precisions) {
    for (const Reconstruct reconstruct : settings.reconstructs) {
      OperatorOptions& options = all.emplace_back(operator_options(settings, action));
      options.precision = precision;
      options.reconstruct = reconstruct;
    }
  }
  return all;
}

// How a table names the links.
inline std::string links_text(const OperatorOptions& options) {
  return options.link_precision ? name_of_choice(*options.link_precision) : name_of_choice(options.reconstruct);
}

// The options that only some actions use.
inline std::vector<std::string> own_options(Action action) {
  auto options = mapped(parameters(action), [](const Parameter& parameter) { return "--" + parameter.name; });
  if (takes_sources(action)) options.emplace_back("--rhs");
  return options;
}

inline std::filesystem::path default_tune_cache() {
  const auto variable = [](const char* label) {
    const char* value = std::getenv(label);  // NOLINT(concurrency-mt-unsafe): nothing here changes the environment
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (const auto cache = variable("XDG_CACHE_HOME"); cache.is_absolute()) return cache / "kdslash/tuning.json";
  const auto home = variable("HOME");
  return home.empty() ? home : home / ".cache/kdslash/tuning.json";
}

// Refuses an option that was meant to change the result and would not. Others that are idle get a warning.
inline void check_unused_options(const Settings& settings, const std::vector<Action>& actions) {
  std::set<std::string> unused;
  for (const auto& choice : all_actions())
    std::ranges::copy(own_options(choice.second), std::inserter(unused, unused.end()));
  for (const Action& action : actions) {
    for (const std::string& option : own_options(action)) unused.erase(option);
  }
  if (settings.options.rhs == 1) unused.erase("--rhs");
  for (const std::string& option : unused) {
    if (settings.has(option)) refuse_parameter(option.substr(2), settings.given.at(option), actions);
  }
  const auto refuse = [&](const std::string& option, const std::string& reason) {
    if (settings.has(option)) throw Error(concat(option, " would be ignored: ", reason));
  };
  if (!hops_on_gauge(settings, actions)) {
    refuse("--tadpole", "--fat and --long give all the links");
    if (settings.options.stout.steps > 0) refuse("--stout-steps", "--fat and --long give all the links");
  }
  for (const char* option : {"--source-weight", "--source-steps"}) {
    if (settings.pion.source.kind != SourceKind::Shell) refuse(option, "it is for --source shell");
  }
  for (const char* option : {"--beta", "--updates"}) {
    if (settings.gauge != "quenched" && settings.command != generate) refuse(option, "it is for --gauge quenched");
  }
  if (!settings.task.masses.empty()) refuse("--mass", "--masses takes its place");
  if (link_files(settings, actions).empty()) {
    if (settings.reading.stored_phases != StoredPhases::None) refuse("--stored-phases", "no links come from a file");
    refuse("--link-length", "no links come from a file");
    refuse("--tile", concat("it repeats the links of a file, and these are ", settings.gauge, "; use --lattice"));
  }

  // With or without these, the result is the one that was asked for.
  const auto ignore = [&](const std::string& option, const std::string& reason) {
    if (settings.has(option)) warn(MPI_COMM_WORLD, concat(option, " is ignored: ", reason));
  };
  if (!needs_thin_links(settings, actions)) ignore("--gauge", "--fat and --long give all the links");
  if (!settings.tune) ignore("--tune-cache", "tuning is off; add --tune on");
  const bool random_source =
      settings.in.empty() && settings.command != pion && settings.command != eigen && settings.command != gauge;
  if (!random_source && (settings.gauge_is_file() || settings.gauge == "unit")) ignore("--seed", "no field is random");
}

// The chosen actions that have one of the chosen forms and allow --temporal-gauge if it is given. Refuses an empty
// choice, parameters that do not fit together, and options that no action uses.
inline std::vector<Action> usable_actions(const Settings& settings) {
  std::vector<Action> actions;
  std::vector<std::string> left_out;
  for (const Action& action : settings.actions) {
    const bool barred = settings.options.temporal_gauge && !takes_temporal_gauge(action);
    if (barred) left_out.emplace_back(name(action));
    std::vector<Form> forms = settings.forms;
    std::erase_if(forms, [&](Form form) { return barred || !has_form(action, form); });
    OperatorOptions options = operator_options(settings, action);
    // There they are the links of the iterations, which the solver judges.
    if (settings.command == solve || settings.command == pion) options.link_precision.reset();
    for (const Form form : forms) check_operator(action, form, options);
    if (forms.empty()) continue;
    if (const std::string doubt = describe(action).doubt; !doubt.empty()) warn(MPI_COMM_WORLD, doubt);
    check_link_sources(settings, action);
    actions.push_back(action);
  }
  // If none is left, the library says why.
  const Action& first = settings.actions.front();
  if (actions.empty()) check_operator(first, settings.forms.front(), operator_options(settings, first));
  for (const std::string& label : left_out)
    warn(MPI_COMM_WORLD, label + " is left out: --temporal-gauge does not apply to it");
  check_unused_options(settings, actions);
  return actions;
}

// The copy bandwidth. Collective.
inline double roofline_gb_s(const Settings& settings) {
  return settings.copy_gb_s ? *settings.copy_gb_s : copy_bandwidth(MPI_COMM_WORLD) / 1e9;
}

inline std::string bandwidth_text(const Settings& settings, double gb_s) {
  return fixed(gb_s, 1) + (settings.copy_gb_s ? " GB/s, as given" : " GB/s");
}

inline std::optional<Tuner> make_tuner(const Settings& settings) {
  if (!settings.tune) return std::nullopt;
  return Tuner(settings.tune_cache.empty() ? default_tune_cache() : std::filesystem::path(settings.tune_cache));
}

// Random sources have their own seed, so that they share no numbers with the random links.
inline std::uint64_t source_seed(const Settings& settings) { return settings.seed + 1; }

}  // namespace kdslash::app
