// A run's output: text for people and one JSON document, both from rank 0 alone.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/geometry.hpp"
#include "cli/table.hpp"
#include "io/atomic_file.hpp"

namespace kdslash::app {

class Report {
 public:
  // Refuses output paths that cannot be written or that name an input, and warns if ranks share a GPU. Collective.
  Report(const Settings& settings, const std::vector<std::string>& command_line);
  // A run that ends with an error still gives a stream what it had saved.
  ~Report();
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  // A line on standard output, unless the JSON goes there.
  void print(const std::string& line = "") const;
  // A label and a value, aligned with those of other such lines.
  void print(const std::string& label, const std::string& value) const;
  // A fact for both: its value in the JSON, and its text beside the words of its key.
  void record(std::string key, const Json& value, const std::string& text) {
    json_[key] = value;
    std::ranges::replace(key, '_', ' ');
    print(key, text);
  }
  // Says on standard error why the exit status is 1, and returns 1.
  int fail(const std::string& cause) const;

  Json& json() { return json_; }
  const std::vector<RankInfo>& ranks() const { return ranks_; }
  // Keeps the JSON so far from being lost if the run is killed or fails. Trouble with that is left to `finish`.
  void save();
  // Adds one of several results, and saves them as incomplete.
  void add_result(const Json& result);
  // Holds the space of --out, if that is given, for so many complex numbers. Collective.
  void reserve_out(std::int64_t numbers);
  // Saves the JSON, and only then writes --out, which is larger and likelier to fail. A `mark` goes before the name's
  // extension. Collective.
  void write_out(const std::function<void(const std::string& path)>& write, const std::string& mark = "");
  // Writes the JSON, if it was asked for, and throws if any output was lost. Collective.
  void finish();

 private:
  void write_json(const std::string& text);

  bool root_;
  mutable bool reader_left_ = false;  // as `head` does, which loses nothing that was wanted
  std::string json_path_, out_path_;
  OpenFile json_space_, out_space_;
  std::string unsent_;  // saved for a stream, which takes one text only
  std::vector<RankInfo> ranks_;
  Json json_;
};

// The JSON keys that say which operator was used, how it was stored and on what lattice.
Json describe_case(const Settings& settings, Action action, OperatorOptions options, const Geometry& geometry);
template <class Options>
Json describe_options(Options options) {
  return to_json(parameters(options));
}
// A string without its quotes, and any other value as JSON.
inline std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }
// An object as "key value, key value".
std::string to_text(const Json& object);
// Puts a case in the JSON, and in the text its operator, parameters and lattice.
void report_case(const Settings& settings, const Action& action, const OperatorOptions& options,
                 const Geometry& geometry, const std::string& label, Report& report);
// For a CPU that cannot fill its vectors on this lattice: `vector_bytes`, and a line that says why. Else nothing.
Json describe_vectors(const Geometry& geometry, Precision precision);
void print_vectors(const Json& result, const Report& report);
// What has carried a lattice's faces, on any rank.
std::vector<std::string_view> transports_used(const Lattice& lattice);
void report_transports(const Lattice& lattice, Report& report);
// Ls, or 1 in 4D.
int fifth_extent(const Action& action);

}  // namespace kdslash::app
