#include "cli/report.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <utility>

#include "cli/record.hpp"
#include "io/file_name.hpp"
#include "lattice/routes.hpp"

namespace kdslash::app {
namespace {

// Rank 0 does the work, and every rank throws if it fails.
void on_root(const std::string& option, const std::function<void()>& work) {
  agree(MPI_COMM_WORLD, option + ": ", rank_in() == 0 ? work : [] {});
}

void check_outputs(const Settings& settings) {
  using File = std::pair<std::string, std::string>;
  std::vector<File> taken;
  if (settings.gauge_is_file()) taken.emplace_back(settings.has("FILE") ? "FILE" : "--gauge", settings.gauge);
  if (settings.guess != settings.out) taken.emplace_back("--guess", settings.guess);  // a restart may replace its guess
  // A refreshed set-up may replace the one that it started from.
  if (settings.solver.setup != settings.solver.save_setup) taken.emplace_back("--setup", settings.solver.setup);
  for (const char* input : {"--in", "--from", "NEW", "--baseline", "OLD"})
    taken.emplace_back(input, settings.typed(input));
  for (const auto& [label, path] : settings.link_files) taken.emplace_back("--" + label, path);
  const std::vector<File> outputs = {{"--out", settings.out},
                                     {"--save-setup", settings.solver.save_setup},
                                     {"--json", settings.json == "-" ? "/dev/stdout" : settings.json},
                                     {"--tune-cache", settings.tune_cache}};
  for (const File& output : outputs) {
    on_root(output.first, [&] {
      if (output.second.empty()) return;
      // An array needs a regular file, JSON may go to a stream, and trouble with the cache costs a warning at most.
      if (output.first == "--out") const PendingFile trial(output.second);
      if (output.first == "--json" && settings.json != "-") check_writable(output.second);
      for (const auto& [option, path] : taken) {
        if (!path.empty() && same_file(path, output.second))
          throw Error(concat("'", output.second, "' is also the file of ", option, "; choose another name"));
      }
      if (output.first != "--out") io::check_name(output.second, output.first == "--save-setup" ? "setup" : "json");
      if (output.first == "--out" && settings.command != gauge && settings.command != generate)
        io::check_name(output.second, "npy");
    });
    taken.push_back(output);
  }
}

// What standard output gets if a signal ends the run.
std::atomic<const std::string*> last_words = nullptr;

void speak_and_end(int signal) {
  if (const std::string* text = last_words.exchange(nullptr))
    std::ignore = write(STDOUT_FILENO, text->data(), text->size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Paths and arguments may hold any bytes, and JSON only UTF-8.
std::string file_text(const Json& json) { return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n'; }

}  // namespace

Report::Report(const Settings& settings, const std::vector<std::string>& command_line)
    : root_(rank_in() == 0), json_path_(settings.json), out_path_(settings.out), ranks_(rank_infos(MPI_COMM_WORLD)) {
  check_outputs(settings);
  on_root("--json", [&] {
    if (!json_path_.empty() && json_path_ != "-" && !is_stream(json_path_)) json_space_ = reserve_space(json_path_, 0);
  });
  if (ranks_share_a_gpu(ranks_))
    warn(MPI_COMM_WORLD, "ranks share a GPU, so times say nothing about scaling; start one rank for each GPU");
  json()["schema"] = 1;
  json()["system"] = describe_system(ranks_, command_line);
  if (!settings.has("NEW") && !settings.has("--from")) json()["ranks"] = describe_ranks(ranks_);
}

void Report::print(const std::string& line) const {
  if (!root_ || json_path_ == "-" || reader_left_) return;
  errno = 0;
  std::cout << line << '\n' << std::flush;
  reader_left_ = !std::cout && errno == EPIPE;
}

void Report::print(const std::string& label, const std::string& value) const {
  print(concat(std::left, std::setw(20), label, ' ', value));
}

int Report::fail(const std::string& cause) const {
  if (root_) std::cerr << "kdslash: failed: " + cause + '\n';
  return 1;
}

Report::~Report() {
  try {
    if (!unsent_.empty()) write_json(unsent_);
  } catch (const Error& error) {
    std::cerr << "kdslash: error: " << error.what() << '\n';
  }
}

void Report::write_json(const std::string& text) {
  json_space_.reset();
  delete last_words.exchange(nullptr);
  if (json_path_ == "-") {
    std::cout << text << std::flush;
  } else {
    write_text_atomically(json_path_, text);
  }
}

void Report::save() try {
  if (!root_ || json_path_.empty()) return;
  if (json_path_ != "-" && !is_stream(json_path_)) return write_json(file_text(json_));
  unsent_ = file_text(json_);
  if (json_path_ != "-" || !SignalGuard::handlers_are_fatal) return;
  delete last_words.exchange(new std::string(unsent_));
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, speak_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
} catch (const Error& error) {
  warn(error.what());
}

void Report::add_result(const Json& result) {
  json_["complete"] = false;
  json_["results"].push_back(result);
  save();
}

void Report::reserve_out(std::int64_t numbers) {
  if (!out_path_.empty()) on_root("--out", [&] { out_space_ = reserve_space(out_path_, numbers); });
}

void Report::write_out(const std::function<void(const std::string&)>& write, const std::string& mark) {
  if (out_path_.empty()) return;
  std::filesystem::path path = out_path_;
  path.replace_filename(path.stem().string() + mark + path.extension().string());
  save();
  on_root("--out", [&] { out_space_.reset(); });
  write(path);
  print("written", path);
}

void Report::finish() {
  const Json& system = json_.at("system");
  if (system.contains("unused_gpu"))
    print(concat("\nThis node's ", text_of(system.at("unused_gpu")),
                 " GPU went unused, since this build runs on the CPU. ",
                 "To use it, put a Kokkos and\na Kokkos Kernels that were built for it on CMAKE_PREFIX_PATH, and run ",
                 "scripts/run.sh: see docs/install.md."));
  if (!launched_shapes.empty()) json_["launch_shapes"] = launched_shapes;
  unsent_.clear();
  on_root("--json", [&] {
    if (!json_path_.empty()) write_json(file_text(json_));
  });
  on_root("standard output", [&] {
    if (!std::cout && !reader_left_) throw Error("cannot be written");
  });
}

std::string to_text(const Json& object) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : object.items()) parts.push_back(concat(key, ' ', text_of(value)));
  return join(parts);
}

void report_case(const Settings& settings, const Action& action, const OperatorOptions& options,
                 const Geometry& geometry, const std::string& label, Report& report) {
  report.json().update(describe_case(settings, action, options, geometry));
  report.print("operator", label);
  report.print("parameters", to_text(report.json().at("parameters")));
  report.print("storage", concat(name(options.precision), " precision, ", static_cast<int>(options.reconstruct),
                                 " reals a link", options.temporal_gauge ? ", temporal gauge" : ""));
  report.print("lattice", to_text(geometry));
}

Json describe_vectors(const Geometry& geometry, Precision precision) {
  const int used = vector_bytes_used(geometry, precision);
  return used < build_info().vector_bytes ? Json{{"vector_bytes", used}} : Json::object();
}

void print_vectors(const Json& result, const Report& report) {
  if (!result.contains("vector_bytes")) return;
  report.print(concat("  vectors of ", 8 * result.at("vector_bytes").get<int>(), " bits and not ",
                      8 * build_info().vector_bytes, ", since none of a rank's extents is a multiple of 4"));
}

std::vector<std::string_view> transports_used(const Lattice& lattice) {
  return mapped(lattice.routes().anywhere, [](Carrier carrier) { return name(carrier); });
}

void report_transports(const Lattice& lattice, Report& report) {
  const auto used = transports_used(lattice);
  report.json()["transports_used"] = used;
  if (!used.empty()) report.print("transports", join({used.begin(), used.end()}));
}

int fifth_extent(const Action& action) {
  const Slices slices = describe(action).slices;
  return slices.kind == Slices::Kind::Fifth ? slices.count : 1;
}

Json describe_case(const Settings& settings, Action action, OperatorOptions options, const Geometry& geometry) {
  Json entry = {
      {"operator", name(action)}, {"lattice", geometry.global}, {"grid", geometry.grid}, {"ls", fifth_extent(action)}};
  Json values = to_json(parameters(action));
  if (!settings.task.masses.empty()) values.erase("mass");
  if (!hops_on_gauge(settings, {action})) values.erase("tadpole");
  // The options that change the operator itself join its parameters. Rare ones are recorded only where they are in use.
  const Json all = to_json(parameters(options));
  for (const auto& [key, value] : all.items()) {
    if (key.starts_with("stout") && options.stout.steps == 0) continue;
    if (value == "even" || (key == "boundary_phase" && options.boundary_phase == OperatorOptions().boundary_phase))
      continue;
    (key.starts_with("stout") || key.find("boundary") != std::string::npos ? values : entry)[key] = value;
  }
  entry["parameters"] = values;
  return entry;
}

}  // namespace kdslash::app
