// What the user asked for on the command line.
#pragma once

#include <map>
#include <set>

#include "core/collective.hpp"
#include "kdslash/io.hpp"
#include "kdslash/plan.hpp"

namespace kdslash::app {

class Report;
struct Settings;

// A subcommand. It returns the exit status, and throws on bad input. Collective.
using Command = int (*)(const Settings&, Report&);

int accept(const Settings& settings, Report& report);
int bench(const Settings& settings, Report& report);
int compare(const Settings& settings, Report& report);
int comms(const Settings& given, Report& report);
int verify(const Settings& settings, Report& report);
int apply(const Settings& settings, Report& report);
int solve(const Settings& settings, Report& report);
int pion(const Settings& settings, Report& report);
int eigen(const Settings& settings, Report& report);
int gauge(const Settings& settings, Report& report);
int generate(const Settings& settings, Report& report);
int info(const Settings& settings, Report& report);

struct Settings {
  Command command = nullptr;
  std::map<std::string, std::string> given;  // the options that were typed, as in "--kappa", with their text

  // The actions carry their parameters. Subcommands without lists have one entry in each.
  std::vector<Action> actions;
  std::vector<Form> forms;
  std::vector<Precision> precisions;
  std::vector<Reconstruct> reconstructs;
  bool dagger = false;
  OperatorOptions options;  // with the first precision and compression of the lists
  std::vector<Transport> transports;
  bool all_transports = false;  // so that one which cannot work is left out
  bool tune = false;
  std::string tune_cache;

  std::string gauge = "random";                   // random, weak, quenched, unit or a path
  std::map<std::string, std::string> link_files;  // by the name of an action's parameter, as "fat"
  HeatBath chain;
  ReadOptions reading;
  std::uint64_t seed = 1;

  std::optional<Extents> lattice;
  std::optional<Extents> local_lattice;
  LatticeOptions lattice_options;

  std::string in;
  std::string out;
  std::string json;
  double timeout = 600;  // seconds

  // accept, bench, compare and comms
  std::string suite;  // its name
  std::string baseline;
  std::optional<double> fail_below;
  bool allow_missing = false;
  bool per_rank = false;
  std::optional<double> duration;
  bool coarse = false;
  bool links = false;
  std::vector<int> sizes;
  std::vector<int> bytes = {32, 8192, 131072, 2097152, 16777216};
  int batches = 7;
  double batch_seconds = 0.02;
  std::optional<double> copy_gb_s;
  bool dry_run = false;
  std::optional<int> ranks;

  // solve and pion
  SolverOptions solver;
  SolveTask task;
  PionOptions pion;
  std::string guess;
  bool keep_unconverged = false;
  bool physical = false;
  int solves = 1;

  EigenOptions eigen;

  // gauge and generate
  std::optional<GaugeFormat> format;
  Ensemble ensemble;

  bool has(const std::string& option) const { return given.contains(option); }
  std::string typed(const std::string& option) const { return has(option) ? given.at(option) : ""; }
  int planned_ranks() const { return ranks.value_or(ranks_in()); }
  bool gated() const { return command == accept || fail_below; }  // a *gate* is `accept` or --fail-below
  bool gauge_is_file() const { return gauge != "random" && gauge != "weak" && gauge != "quenched" && gauge != "unit"; }
};

// Empty when the help or the version was asked for, which rank 0 has then printed. Throws on bad input.
std::optional<Settings> parse_command_line(int argc, char** argv);
// Those of a subcommand and its options, separated by spaces.
Settings settings_of(const std::string& command);
// --timeout alone, which is needed before MPI starts. A bad value gives the default, and is refused later.
double timeout_in(int argc, char** argv);

// What accept shares with other subcommands: verify and comms --links without their verdicts, and bench with other work
// `before` its first case, once all bad input has been refused.
void check_operators(const Settings& settings, Report& report);
void time_links(const Settings& settings, Report& report);  // the settings must have a grid
int run_benchmark(const Settings& settings, Report& report, const std::function<void(const Extents& grid)>& before);

}  // namespace kdslash::app
