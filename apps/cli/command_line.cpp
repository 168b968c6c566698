// Declares every subcommand and option.
#include <limits>

#include "cli/subcommand.hpp"
#include "core/system.hpp"
#include "operators/actions/description.hpp"

namespace kdslash::app {
namespace {

constexpr int max_int = std::numeric_limits<int>::max();

Choices<bool> on_off() { return {{"on", true}, {"off", false}}; }

// Sets a parameter in every chosen action that has it. The default shown is that of the library's action.
void add_parameter(Subcommand& sub, const Parameter& declared) {
  Option option = {"--" + declared.name, "X", "", declared.help};
  if (std::holds_alternative<Parameter::Links*>(declared.value)) {
    option.type = "FILE";
    sub.add(option, [label = declared.name](Settings& s, Text text) { s.link_files[label] = parse_path(text); });
    return;
  }
  if (std::holds_alternative<int*>(declared.value)) option.type = "N";
  CLI::Option* added = sub.add(option, [label = declared.name](Settings& s, Text text) {
    // A bad value is refused even if no chosen action takes it.
    std::vector<Action> all = named_actions();
    for (std::vector<Action>* actions : {&all, &s.actions}) {
      for (Action& action : *actions) {
        for (const Parameter& own : parameters(action)) {
          if (own.name == label) parse_parameter(own, text);
        }
      }
    }
  });
  if (const auto* real = std::get_if<double*>(&declared.value)) added->default_str(concat(**real));
  if (const auto* integer = std::get_if<int*>(&declared.value)) added->default_str(concat(**integer));
  if (const auto* list = std::get_if<Parameter::Complexes>(&declared.value))
    added->default_str(concat(list->real->front()));
}

void add_parameters(Subcommand& sub) {
  sub.begin_group("Parameters");
  std::set<std::string> added;
  for (auto& choice : all_actions()) {
    for (const Parameter& parameter : parameters(choice.second)) {
      if (added.insert(parameter.name).second) add_parameter(sub, parameter);
    }
  }
  sub.add_choice({"--time-boundary", "NAME", "antiperiodic", "Of the fermions"}, all_time_boundaries(),
                 &Settings::time_boundary);
  sub.add(
      {"--boundary-phase", "X,X,X,X", "0,0,0,0", "Further phases across the x, y, z and t boundaries, in units of pi"},
      [](Settings& s, Text text) { s.boundary_phase = parse_phases(text); });
}

void add_grid(Subcommand& sub, Text transport_type, Text default_grid, Text default_transport) {
  sub.add({"--grid", "XxYxZxT", "", "Ranks along each axis; by default " + default_grid},
          [](Settings& s, Text text) { s.lattice_options.grid = parse_extents(text); });
  sub.add({"--partition", "AXES", "none", "Letters of xyzt: take the halo path there even with one rank"},
          [](Settings& s, Text text) { s.lattice_options.partition = parse_axes(text); });
  sub.add({"--transport", transport_type, default_transport, "How faces travel: " + names(all_transports())},
          [list = transport_type == "LIST"](Settings& s, Text text) {
            s.transports =
                list ? parse_choices(text, all_transports()) : std::vector{parse_choice(text, all_transports())};
            s.all_transports = canonical(text) == "all";
            s.lattice_options.transport = s.transports.front();
          });
}

// With `transports`, that option takes a list.
void add_lattice(Subcommand& sub, bool transports = false) {
  sub.begin_group("Lattice");
  CLI::Option* global = sub.add({"--lattice", "XxYxZxT", "", "Global extents; by default those of the input files"},
                                [](Settings& s, Text text) { s.lattice = parse_extents(text); });
  sub.add({"--local-lattice", "XxYxZxT", "", "Extents on each rank"},
          [](Settings& s, Text text) { s.local_lattice = parse_extents(text); })
      ->excludes(global);
  sub.add({"--tile", "XxYxZxT", "1x1x1x1", "Repeat the links of a file this often along each axis"},
          [](Settings& s, Text text) { s.tile = parse_extents(text); });
  add_grid(sub, transports ? "LIST" : "NAME", "the grid of least surface", "auto");
  sub.add_choice({"--overlap", "NAME", "on", "Exchange faces while the interior is computed"}, on_off(),
                 [](Settings& s) -> bool& { return s.lattice_options.overlap; });
}

void add_stout(Subcommand& sub) {
  sub.add({"--stout-rho", "X", "0", "Weight of each staple in stout smearing"},
          [](Settings& s, Text text) { s.stout.rho = parse_real(text); });
  sub.add({"--stout-steps", "N", "0", "Steps of stout smearing"},
          [](Settings& s, Text text) { s.stout.steps = parse_integer(text, 0, 1000); });
  sub.add({"--stout-axes", "AXES", "xyzt", "The links that are smeared, and their staples"},
          [](Settings& s, Text text) {
            s.stout.axes = parse_axes(text);
            s.stout = unless_switched_off(s.stout, s.has("--stout-rho"), s.has("--stout-steps"));
          });
}

// `label` is --gauge, or the name of a positional argument.
CLI::Option* add_gauge(Subcommand& sub, Text label, Text fallback) {
  CLI::Option* added = sub.add({label, "SOURCE", fallback,
                                "random, weak, unit, or a file: NERSC, ILDG, SciDAC, MILC, openQCD, DDalphaAMG, .npy"},
                               [](Settings& s, Text text) {
                                 s.gauge = canonical(text);
                                 if (s.gauge_is_file()) s.gauge = parse_path(text);
                               });
  sub.add_choice(
      {"--stored-phases", "NAME", "none", "Staggered phases and the antiperiodic sign to take out of the files' links"},
      all_stored_phases(), &Settings::stored_phases);
  sub.add({"--seed", "N", "1", "Seed of the random fields"}, [](Settings& s, Text text) { s.seed = parse_seed(text); });
  add_stout(sub);
  return added;
}

void add_links(Subcommand& sub) {
  sub.begin_group("Links");
  add_gauge(sub, "--gauge", "random");
  sub.add_flag("--temporal-gauge", "Transform to temporal gauge and skip the unit t links", &Settings::temporal_gauge);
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
  sub.begin_group(defaults.lists ? "Operator (a LIST is names separated by commas, or all)" : "Operator");
  sub.add_choices({"--operator", type, "wilson", "Operator"}, all_actions(), &Settings::actions);
  sub.add_choices({"--form", type, defaults.form, "Form"}, all_forms(), &Settings::forms);
  sub.add_choices({"--precision", type, defaults.precision, "Storage"}, all_precisions(), &Settings::precisions);
  sub.add_choices({"--reconstruct", type, defaults.reconstruct, "Reals stored of a link"}, all_reconstructs(),
                  &Settings::reconstructs);
  sub.add_flag("--dagger", "The adjoint", &Settings::dagger);
  sub.add_choice({"--parity", "NAME", "even", "The sites of the Schur forms"}, all_parities(), &Settings::parity);
  sub.add({"--rhs", "N", "1", "Sources at once, for the one-flavour 4D operators"},
          [](Settings& s, Text text) { s.rhs = parse_integer(text, 1, max_slices); });
  add_parameters(sub);
  add_links(sub);
  add_lattice(sub, defaults.lists && defaults.timed);
  sub.add_choice({"--halo-precision", "NAME", "",
                  "Of the faces, if narrower than the fields; in a solve, of the iterations alone"},
                 all_precisions(), &Settings::halo_precision);
  sub.begin_group("Tuning");
  sub.add_choice({"--tune", "NAME", defaults.timed && build_info().gpu ? "on" : "off", "Tune the launch shapes"},
                 on_off(), &Settings::tune);
  sub.add_path("--tune-cache", "By default kdslash/tuning.json under XDG_CACHE_HOME or ~/.cache",
               &Settings::tune_cache);
}

void add_solver(Subcommand& sub) {
  sub.add({"--masses", "X,X,...", "", "Staggered masses in place of --mass, solved together"},
          [](Settings& s, Text text) { s.masses = parse_reals(text); });
  sub.add({"--tolerance", "X", concat(SolverOptions().tolerance), "Bound on the true residual |b - Mx| / |b|"},
          [](Settings& s, Text text) { s.solver.tolerance = parse_positive(text); });
  sub.add({"--max-iterations", "N", concat(SolverOptions().max_iterations), "Give up after this many"},
          [](Settings& s, Text text) { s.solver.max_iterations = parse_integer(text, 1, max_int); });
  sub.add_choice({"--solver", "NAME", "", "By default bicgstab for wilson and clover, else cg"}, all_methods(),
                 [](Settings& s) -> std::optional<Method>& { return s.solver.method; });
  sub.add_choice({"--sloppy", "NAME", "double", "Precision of the iterations"}, all_precisions(),
                 [](Settings& s) -> Precision& { return s.solver.sloppy; });
  add_operator(sub, {.form = "full", .timed = true});
}

void add_batches(Subcommand& sub, Text help) {
  sub.add({"--batches", "N", "7", "Timed batches of calls; the median counts"},
          [](Settings& s, Text text) { s.batches = parse_integer(text, 1, 10000); });
  sub.add({"--batch-time", "SECONDS", "0.02", "Length of a batch, which has at least 3 calls" + help},
          [](Settings& s, Text text) {
            // Long enough for a GPU to reach its power cap.
            s.batch_seconds = s.suite == "weak" && !s.has("--batch-time") ? 0.7 : parse_positive(text, 600);
            if (s.batches * s.batch_seconds > 3600) throw Error("with --batches, the limit is 3600 seconds a case");
          });
}

void add_dry_run(Subcommand& sub) {
  sub.add_flag("--dry-run", "Check the options and list the cases, allocating nothing", &Settings::dry_run);
  sub.add({"--ranks", "N", "", "With --dry-run: as if launched on this many ranks"}, [](Settings& s, Text text) {
    s.ranks = parse_integer(text, 1, 1 << 24);
    if (!s.dry_run) throw Error("it is for --dry-run; to run on several ranks, start kdslash with mpirun or srun");
  });
}

void add_fail_below(Subcommand& sub) {
  sub.add({"--fail-below", "RATIO", "", "Exit with 1 if a case's speed over the baseline's is below this"},
          [](Settings& s, Text text) {
            s.fail_below = parse_positive(text);
            if (s.baseline.empty()) throw Error("it needs --baseline");
          });
  sub.add_flag("--allow-missing", "Let --fail-below pass when the baseline has cases that the new run lacks",
               &Settings::allow_missing);
}

Subcommand declare_bench(CLI::App& app) {
  Subcommand sub(app, "bench", bench, "Time operators, and check each result against the CPU reference",
                 "--operator wilson,clover --form schur-sym --precision all --reconstruct 12");
  sub.add_choice<std::string>({"--suite", "NAME", "", "Run a fixed list of cases and score it"},
                              {{"standard", "standard"}, {"weak", "weak"}}, &Settings::suite);
  sub.add({"--sizes", "L,L,...", "", "Run each case at each L^4 a rank"},
          [](Settings& s, Text text) { s.sizes = parse_integers(text, 2, max_extent); });
  sub.add_path("--baseline", "Compare with the times in a JSON file of bench's shape", &Settings::baseline);
  add_fail_below(sub);
  add_batches(sub, "; 0.7 for --suite weak");
  add_dry_run(sub);
  add_operator(sub, {.lists = true, .timed = true});
  return sub;
}

Subcommand declare_compare(CLI::App& app) {
  Subcommand sub(app, "compare", compare, "Compare two stored results of bench", "old.json new.json --fail-below 0.95");
  sub.add_path("OLD", "The baseline", &Settings::baseline)->required();
  sub.add_path("NEW", "The result to judge", &Settings::in)->required();
  add_fail_below(sub);
  return sub;
}

Subcommand declare_comms(CLI::App& app) {
  Subcommand sub(app, "comms", comms, "Time the network alone: halo exchanges and the all-reduce", "--json comms.json");
  sub.add(
      {"--bytes", "N,N,...", "32,8192,131072,2097152,16777216", "What a rank sends in an exchange, half to each side"},
      [](Settings& s, Text text) { s.bytes = parse_integers(text, 32, 1 << 30); });
  add_batches(sub, "");
  add_grid(sub, "LIST", "as near to a hypercube as may be", "all");
  return sub;
}

Subcommand declare_verify(CLI::App& app) {
  Subcommand sub(app, "verify", verify, "Compare operators and their adjoints with the CPU reference",
                 "--operator all --lattice 4x4x4x6 --ls 4");
  add_operator(sub, {.lists = true, .form = "all", .precision = "all", .reconstruct = "all"});
  return sub;
}

Subcommand declare_apply(CLI::App& app) {
  Subcommand sub(app, "apply", apply, "Apply one operator to a .npy array",
                 "--operator clover --form full --gauge config.lime --in psi.npy --out result.npy");
  sub.add_path("--in", "The input array", &Settings::in)->required();
  sub.add_path("--out", "The output array", &Settings::out)->required();
  add_operator(sub, {});
  return sub;
}

Subcommand declare_solve(CLI::App& app) {
  Subcommand sub(app, "solve", solve, "Solve M x = b for the full operator",
                 "--operator clover --gauge weak --kappa 0.12 --sloppy half");
  sub.add_path("--in", "The source b as a .npy array; without it, a random source, as a benchmark", &Settings::in);
  sub.add_path("--out", "The solution x as a .npy array", &Settings::out);
  sub.add_path("--guess", "The x to start from, as a .npy array", &Settings::guess);
  sub.add_flag("--keep-unconverged", "Write --out even if the solve fails, for a restart", &Settings::keep_unconverged);
  sub.add_flag("--physical", "For the 5D operators: a 4D source and the 4D solution", &Settings::physical);
  sub.add({"--shifts", "X,X,...", "", "Solve (S^dagger S + shift) x = b with S the schur form; S + shift if staggered"},
          [](Settings& s, Text text) { s.shifts = parse_reals(text); });
  add_dry_run(sub);
  add_solver(sub);
  return sub;
}

Subcommand declare_pion(CLI::App& app) {
  Subcommand sub(app, "pion", pion, "The pion correlator from a point, wall or shell source",
                 "--gauge weak --lattice 4x4x4x8 --kappa 0.11");
  sub.add_choice({"--axis", "NAME", "t", "The axis of the slices"}, all_axes(), &Settings::axis);
  sub.add_choice({"--source", "NAME", "point", "The source"}, all_sources(),
                 [](Settings& s) -> SourceKind& { return s.source.kind; });
  sub.add({"--source-at", "X,Y,Z,T", "0,0,0,0", "Its site; the correlator starts on its slice"},
          [](Settings& s, Text text) { s.source.at = parse_site(text); });
  sub.add({"--source-weight", "X", concat(QuarkSource().weight), "Of the Laplacian in each step of a shell source"},
          [](Settings& s, Text text) { s.source.weight = parse_real(text); });
  sub.add({"--source-steps", "N", concat(QuarkSource().steps), "Steps of a shell source"},
          [](Settings& s, Text text) { s.source.steps = parse_integer(text, 0, 10000); });
  sub.add_path("--out", "The propagator as a .npy array", &Settings::out);
  add_solver(sub);
  return sub;
}

Subcommand declare_gauge(CLI::App& app) {
  Subcommand sub(app, "gauge", gauge, "Check, describe and convert a gauge file",
                 "config.lime --out config.nersc --format nersc");
  add_gauge(sub, "FILE", "")->required();
  sub.add_path("--out", "Write the links here, in double precision", &Settings::out);
  sub.add_choice({"--format", "NAME", "", "Format of --out, if its extension does not tell"}, written_formats(),
                 &Settings::format);
  add_lattice(sub);
  return sub;
}

}  // namespace

std::optional<Settings> parse_command_line(int argc, char** argv) {
  CLI::App app("Lattice-QCD Dirac operators on Kokkos and MPI. Run it alone or under mpirun or srun.", "kdslash");
  app.set_version_flag("--version", "kdslash " + build_info().version);
  app.footer("Example:\n  kdslash bench\n\nEach subcommand has its own --help.");
  app.require_subcommand(0, 1);
  const std::vector<Subcommand> subcommands = {
      declare_bench(app),
      declare_compare(app),
      declare_comms(app),
      declare_verify(app),
      declare_apply(app),
      declare_solve(app),
      declare_pion(app),
      declare_gauge(app),
      Subcommand(app, "info", info, "Show the versions, the build and each rank's device", "--json -")};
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
    if (subcommand.chosen()) return subcommand.settings();
  }
  throw Error(
      "name a subcommand: bench, compare, comms, verify, apply, solve, pion, gauge or info; see kdslash --help");
}

}  // namespace kdslash::app
