// Declares every subcommand and option. Those of the library come from its tables.
#include "bench/cases.hpp"
#include "cli/subcommand.hpp"
#include "judge/figures.hpp"

namespace kdslash::app {
namespace {

// `type` is LIST or NAME.
void add_ranks(Subcommand& sub, Text type, Text default_transport) {
  sub.add_choices({"--transport", type, default_transport, "How faces travel"}, choices_of(Transport()),
                  &Settings::transports);
  sub.add_table([](Settings& s) { return parameters(s.lattice_options); });
}

void add_lattice(Subcommand& sub, Text transport_type) {
  sub.begin_group("Lattice");
  sub.add_table([](Settings& s) -> Parameters {
    return {{"lattice", s.lattice, "Global extents; by default those of the input files", 1, max_extent},
            {"local-lattice", s.local_lattice, "Extents on each rank", 1, max_extent}};
  });
  add_ranks(sub, transport_type, "auto");
}

// `label` is --gauge, or the name of a positional argument.
CLI::Option* add_links(Subcommand& sub, Text label, Text fallback) {
  sub.begin_group("Links");
  CLI::Option* added =
      sub.add({label, "SOURCE", fallback,
               "random, weak, quenched, unit, or a file: NERSC, ILDG, SciDAC, MILC, openQCD, DDalphaAMG, .npy"},
              [](Settings& s, Text text) {
                s.gauge = canonical(text);
                if (s.gauge_is_file()) s.gauge = parse_path(text);
              });
  sub.add({"--seed", "N", "1", "Seed of the random fields"}, [](Settings& s, Text text) { s.seed = parse_seed(text); });
  sub.add_table([](Settings& s) { return parameters(s.chain); });
  sub.add_table([](Settings& s) { return parameters(s.reading); });
  return added;
}

void add_tuning(Subcommand& sub, bool timed) {
  sub.begin_group("Tuning");
  sub.add({"--tune", "on|off", timed && build_info().gpu ? "on" : "off", "Tune the launch shapes"},
          [](Settings& s, Text text) { Parameter("tune", s.tune, "").read(text); });
  sub.add_path("--tune-cache", "By default kdslash/tuning.json under XDG_CACHE_HOME or ~/.cache",
               &Settings::tune_cache);
}

// How the subcommands that use an operator differ.
struct Defaults {
  bool lists = false;
  std::string form = "hop";
  std::string precision = "double";
  std::string reconstruct = "18";
  bool timed = false;
};

void add_operator(Subcommand& sub, const Defaults& defaults) {
  const std::string type = defaults.lists ? "LIST" : "NAME";
  add_links(sub, "--gauge", "random");
  sub.add_table([](Settings& s) { return parameters(s.options.stout); });
  sub.begin_group(defaults.lists ? "Operator (a LIST is names separated by commas, or all)" : "Operator");
  sub.add_choices({"--operator", type, "wilson", "Operator"}, all_actions(), &Settings::actions, is_built);
  sub.add_choices({"--form", type, defaults.form, "Form"}, choices_of(Form()), &Settings::forms);
  sub.add_choices({"--precision", type, defaults.precision, "Storage"}, choices_of(Precision()), &Settings::precisions,
                  is_built);
  sub.add_choices({"--reconstruct", type, defaults.reconstruct, "Reals stored of a link"}, choices_of(Reconstruct()),
                  &Settings::reconstructs);
  sub.add_table([](Settings& s) -> Parameters { return {{"dagger", s.dagger, "The adjoint"}}; });
  sub.add_table([](Settings& s) { return parameters(s.options); });
  sub.begin_group("Parameters");
  sub.add_table([](Settings& s) {
    Parameters all;
    for (Action& action : s.actions) std::ranges::copy(parameters(action), std::back_inserter(all));
    return all;
  });
  add_lattice(sub, defaults.timed ? type : "NAME");
  add_tuning(sub, defaults.timed);
}

void add_solver(Subcommand& sub) {
  sub.add_table([](Settings& s) { return parameters(s.solver); });
  add_operator(sub, {.form = "full", .timed = true});
}

Parameters batches(Settings& s) {
  return {{"batches", s.batches, "Timed batches of calls; the median counts. 3 for --suite solvers", 1, 10000},
          {"batch-time", s.batch_seconds, "Seconds of a batch, which has at least 3 calls; 0.7 for --suite weak",
           above_zero, 600}};
}

Parameters roofline(Settings& s) {
  return {{"copy-bandwidth", s.copy_gb_s, "GB/s of all ranks, in place of measuring it", above_zero, 1e12}};
}

Parameters gate(Settings& s) {
  return {
      {"fail-below", s.fail_below, "Exit with 1 if a case's speed over the baseline's is below this", above_zero},
      {"allow-missing", s.allow_missing, "Let --fail-below pass when the baseline has cases that the new run lacks"},
      {"per-rank", s.per_rank, "Compare cases of equal volume a rank, whatever their numbers of ranks"}};
}

void add_dry_run(Subcommand& sub) {
  sub.add_table([](Settings& s) -> Parameters {
    return {{"dry-run", s.dry_run, "Check the options and list the cases, allocating nothing"}};
  });
  sub.add({"--ranks", "N", "", "With --dry-run: as if launched on this many ranks"}, [](Settings& s, Text text) {
    s.ranks = parse_integer(text, 1, 1 << 24);
    if (!s.dry_run) throw Error("it is for --dry-run; to run on several ranks, start kdslash with mpirun or srun");
  });
}

void declare_bench(Subcommand& sub) {
  sub.add({"--suite", "NAME", "", "Run a fixed list of cases and score it: standard, weak, solvers"},
          [](Settings& s, Text text) { parse_name(s.suite = canonical(text), {"standard", "weak", "solvers"}); });
  sub.add_table([](Settings& s) -> Parameters {
    return {{"sizes", s.sizes, "Run each case at each L^4 a rank", 2, max_extent},
            {"coarse", s.coarse, "Time multigrid's first coarse operator in place of the operator itself"},
            {"duration", s.duration, "Burn-in: repeat the cases and their checks for so many seconds", above_zero}};
  });
  sub.add_path("--baseline", "Compare with the times in a JSON file of bench's shape", &Settings::baseline);
  sub.add_table(gate);
  sub.add_table(batches);
  sub.add_table(roofline);
  add_dry_run(sub);
  add_operator(sub, {.lists = true, .timed = true});
}

void declare_accept(Subcommand& sub) {
  sub.add_path("--from", "Judge this stored result, and run no kernel", &Settings::in);
  sub.add_path("--baseline", "A good machine's result, of whose speed 0.9 is needed in the mean", &Settings::baseline);
  sub.add_table(gate);
  sub.add_table([](Settings& s) -> Parameters {
    return {{"duration", s.duration, "Seconds of burn-in; 300, or in a rehearsal 5", above_zero},
            {"local-lattice", s.local_lattice, "Rehearse with these extents on each rank", 4, max_extent}};
  });
  sub.add_table(batches);
  add_dry_run(sub);
  add_ranks(sub, "NAME", "auto");
  add_tuning(sub, true);
}

void declare_compare(Subcommand& sub) {
  sub.add_path("OLD", "The baseline", &Settings::baseline)->required();
  sub.add_path("NEW", "The result to judge", &Settings::in)->required();
  sub.add_table(gate);
}

void declare_comms(Subcommand& sub) {
  sub.add_table([](Settings& s) -> Parameters {
    return {
        {"links", s.links, "Time each pair of neighbouring ranks on its own, and name the slow ones"},
        {"bytes", s.bytes, "What a rank sends in an exchange, half to each side", 32, 1 << 30},
        {"grid", s.lattice_options.grid, "Ranks along each axis; by default nearest to a hypercube", 1, max_extent}};
  });
  sub.add_table(batches);
  add_dry_run(sub);
  add_ranks(sub, "LIST", "all");
}

void declare_verify(Subcommand& sub) {
  add_dry_run(sub);
  add_operator(sub, {.lists = true, .form = "all", .precision = "all", .reconstruct = "all"});
}

void declare_apply(Subcommand& sub) {
  sub.add_path("--in", "The input array", &Settings::in)->required();
  sub.add_path("--out", "The output array", &Settings::out)->required();
  add_operator(sub, {});
}

void declare_solve(Subcommand& sub) {
  sub.add_path("--in", "The source b as a .npy array; without it, a random source, as a benchmark", &Settings::in);
  sub.add_path("--out", "The solution x as a .npy array", &Settings::out);
  sub.add_path("--guess", "The x to start from, as a .npy array", &Settings::guess);
  sub.add_table([](Settings& s) -> Parameters {
    return {{"keep-unconverged", s.keep_unconverged, "Write --out even if the solve fails, for a restart"},
            {"batches", s.solves, "Set up and solve this often, for the median and the scatter", 1, 10000},
            {"physical", s.physical, "For the 5D operators: a 4D source and the 4D solution"}};
  });
  sub.add_table([](Settings& s) { return parameters(s.task); });
  sub.add_table(roofline);
  add_dry_run(sub);
  add_solver(sub);
}

void declare_pion(Subcommand& sub) {
  sub.add_table([](Settings& s) { return parameters(s.pion); });
  sub.add_path("--out", "The propagator as a .npy array", &Settings::out);
  add_solver(sub);
}

void declare_eigen(Subcommand& sub) {
  sub.add_table([](Settings& s) { return parameters(s.eigen); });
  sub.add_path("--out", "The vectors as a .npy array, with a leading axis", &Settings::out);
  sub.add_table([](Settings& s) -> Parameters {
    return {{"save-setup", s.solver.save_setup, "Keep the modes and their eigenvalues, for --setup of solve and pion"}};
  });
  add_dry_run(sub);
  add_operator(sub, {.form = "schur", .timed = true});
}

void add_links_output(Subcommand& sub) {
  sub.add_path("--out", "Write the links here, in double precision", &Settings::out);
  sub.add_table([](Settings& s) -> Parameters {
    return {{"format", s.format, "Format of --out, if its extension does not tell"}};
  });
}

void declare_gauge(Subcommand& sub) {
  add_links_output(sub);
  add_links(sub, "FILE", "")->required();
  sub.add({"--link-length", "1|3", "", "3 for long links, where --stored-phases needs it and they do not show it"},
          [](Settings& s, Text text) { s.reading.link_length = parse_integer(text, 1, 3); });
  sub.add_table([](Settings& s) { return parameters(s.options.stout); });
  add_lattice(sub, "NAME");
}

void declare_generate(Subcommand& sub) {
  add_links_output(sub);
  sub.add_table([](Settings& s) { return parameters(s.ensemble); });
  add_links(sub, "--gauge", "unit");
  add_lattice(sub, "NAME");
}

void require_multiples(const char* option, std::vector<int>& values, int unit) {
  std::set<int> seen;
  std::erase_if(values, [&](int value) { return !seen.insert(value).second; });
  for (const int value : values) {
    if (value % unit != 0) throw Error(concat(option, " has ", value, ", but takes multiples of ", unit));
  }
}

// It is a burn-in of the weak suite, whose defaults give way to the options that were typed.
void complete_accept(Settings& s) {
  const std::set<std::string> for_files = {"--from",     "--baseline", "--fail-below", "--allow-missing",
                                           "--per-rank", "--json",     "--timeout"};
  for (const auto& [option, text] : s.given) {
    if (s.has("--from") && !for_files.contains(option))
      throw Error(concat("--from runs nothing; leave ", option, " out"));
  }
  s.suite = "weak";
  if (!s.duration) s.duration = s.local_lattice ? 5 : burn_in_seconds;
}

// What depends on several options, or is more than a range.
Settings completed(Settings s) {
  if (s.command == accept) complete_accept(s);
  take_suite_defaults(s);
  if (s.lattice && s.local_lattice) throw Error("--local-lattice excludes --lattice; give one of them");
  if (s.fail_below && s.baseline.empty()) throw Error("--fail-below needs --baseline");
  if (s.per_rank && s.baseline.empty()) throw Error("--per-rank needs --baseline");
  // Long batches keep the device hot, since it idles while a case is set up and checked.
  if (s.duration && !s.has("--batch-time") && s.suite != "weak")
    s.batch_seconds = std::clamp(*s.duration / 200, 0.02, 0.7);
  if (s.links && !s.has("--transport")) s.transports = {Transport::Auto};
  if (s.links && s.transports.size() > 1) throw Error("--links times one --transport at a time");
  if (s.batches * s.batch_seconds > 3600)
    throw Error("for --batches times --batch-time, the limit is 3600 seconds a case");
  require_multiples("--sizes", s.sizes, 2);
  require_multiples("--bytes", s.bytes, 32);
  if (s.command == pion) s.task.masses = s.pion.masses;
  if (!s.forms.empty()) s.task.form = s.forms.front();
  const bool iterates = s.command == solve || s.command == pion || s.command == eigen;
  if (s.options.link_precision && !s.suite.empty()) throw Error("--suite fixes the links; leave --link-precision out");
  if (s.options.link_precision && !iterates && !s.has("--precision")) s.precisions = {Precision::Half};
  if (s.options.link_precision && !s.has("--reconstruct")) s.reconstructs = {Reconstruct::Eighteen};
  if (!s.precisions.empty()) s.options.precision = s.precisions.front();
  if (!s.reconstructs.empty()) s.options.reconstruct = s.reconstructs.front();
  s.task.dagger = s.dagger ? Dagger::Yes : Dagger::No;
  s.task.from_guess = !s.guess.empty();
  s.options.stout = unless_switched_off(s.options.stout, s.has("--stout-rho"), s.has("--stout-steps"));
  s.all_transports =
      s.has("--transport") ? canonical(s.given.at("--transport")) == "all" : s.command == comms && !s.links;
  if (!s.transports.empty()) s.lattice_options.transport = s.transports.front();
  return s;
}

}  // namespace

double timeout_in(int argc, char** argv) try {
  double seconds = Settings().timeout;
  CLI::App app;
  app.allow_extras()->set_help_flag();
  app.add_option("--timeout", seconds)->check(CLI::Range(0.0, HUGE_VAL));
  app.parse(argc, argv);
  return seconds;
} catch (const CLI::ParseError&) {
  return Settings().timeout;
}

std::optional<Settings> parse_command_line(int argc, char** argv) {
  CLI::App app("Lattice-QCD Dirac operators on Kokkos and MPI. Run it alone or under mpirun or srun.", "kdslash");
  app.set_version_flag("--version", "kdslash " + build_info().version);
  app.footer("Example:\n  kdslash bench\n\nEach subcommand has its own --help.");
  app.require_subcommand(0, 1);
  const std::vector<Subcommand> subcommands = {
      {app, "accept", accept, declare_accept, "Check, time and burn in a machine, with one verdict",
       "--baseline good.json --duration 3600 --json machine.json"},
      {app, "bench", bench, declare_bench, "Time operators, and check each result against the CPU reference",
       "--operator wilson,clover --form schur-sym --precision all --reconstruct 12"},
      {app, "compare", compare, declare_compare, "Compare two stored results of accept, bench, solve or comms",
       "old.json new.json --fail-below 0.95"},
      {app, "comms", comms, declare_comms, "Time the network alone: halo exchanges and the all-reduce",
       "--json comms.json"},
      {app, "verify", verify, declare_verify, "Compare operators and their adjoints with the CPU reference",
       "--operator all --lattice 4x4x4x6 --ls 4"},
      {app, "apply", apply, declare_apply, "Apply one operator to a .npy array",
       "--operator clover --form full --gauge config.lime --in psi.npy --out result.npy"},
      {app, "solve", solve, declare_solve, "Solve M x = b for the full operator, or its schur form",
       "--operator clover --gauge quenched --lattice 8x8x8x8 --kappa 0.13"},
      {app, "pion", pion, declare_pion, "The pion correlator from a point, wall or shell source",
       "--gauge weak --lattice 4x4x4x8 --kappa 0.11"},
      {app, "eigen", eigen, declare_eigen, "The lowest modes of S^dagger S, of the staggered S, or of M^dagger M",
       "--operator hisq --mass 0 --gauge quenched --lattice 8x8x8x8 --count 16"},
      {app, "gauge", gauge, declare_gauge, "Check, describe and convert a gauge file",
       "config.lime --out config.nersc --format nersc"},
      {app, "generate", generate, declare_generate,
       "Make links of the Wilson gauge action, by a heat bath that starts from --gauge",
       "--beta 6.0 --lattice 8x8x8x8 --updates 200 --out config.lime"},
      {app, "info", info, [](Subcommand&) {}, "Show the versions, the build and each rank's device", "--json -"}};
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (rank_in() == 0) app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error(concat(error.what(), "; see kdslash ", chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help"));
  }
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.chosen()) return completed(subcommand.settings());
  }
  throw Error(
      "name a subcommand: accept, bench, compare, comms, verify, apply, solve, pion, eigen, gauge, generate or info; "
      "see kdslash --help");
}

Settings settings_of(const std::string& command) {
  std::vector<std::string> words = split("kdslash " + command, " ");
  std::vector<char*> arguments = mapped(words, [](std::string& word) { return word.data(); });
  return *parse_command_line(static_cast<int>(arguments.size()), arguments.data());
}

}  // namespace kdslash::app
