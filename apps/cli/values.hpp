// The values of options, from and to text. A parser's Error says what would work; its caller names the option.
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/message.hpp"
#include "kdslash/io.hpp"
#include "lattice/grid.hpp"
#include "operators/actions/description.hpp"

namespace kdslash::app {

inline constexpr std::string_view axis_letters = "xyzt";

// Lower case, with '-' for '_'.
std::string canonical(std::string text);
std::vector<std::string> split(const std::string& text, std::string_view separators);

double parse_real(const std::string& text);
double parse_positive(const std::string& text, double most = HUGE_VAL);
std::vector<double> parse_reals(const std::string& text);
int parse_integer(const std::string& text, int least, int most);
// Each a multiple of `unit`, and counted once.
std::vector<int> parse_integers(const std::string& text, int unit, int most);
std::uint64_t parse_seed(const std::string& text);
Extents parse_extents(const std::string& text);
Coordinates parse_site(const std::string& text);
std::array<double, 4> parse_phases(const std::string& text);
std::array<bool, 4> parse_axes(const std::string& text);
std::string letters_of(const std::array<bool, 4>& axes);
// Sets any parameter but links.
void parse_parameter(const Parameter& parameter, const std::string& text);
std::string parse_path(const std::string& text);

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

// Every action with its default parameters, and so on.
Choices<Action> all_actions();
Choices<Form> all_forms();
Choices<Precision> all_precisions();
Choices<Transport> all_transports();
Choices<Reconstruct> all_reconstructs();
Choices<TimeBoundary> all_time_boundaries();
Choices<Sites> all_parities();
Choices<Method> all_methods();
Choices<SourceKind> all_sources();
Choices<StoredPhases> all_stored_phases();
Choices<int> all_axes();
Choices<GaugeFormat> written_formats();

// The format that a file's extension names.
std::optional<GaugeFormat> format_of_name(const std::filesystem::path& path);

template <class T>
std::string label_of(const T& value, const Choices<T>& choices) {
  return std::ranges::find(choices, value, &Choices<T>::value_type::second)->first;
}

template <class T>
std::string names(const Choices<T>& choices) {
  std::vector<std::string> list;
  list.reserve(choices.size());
  for (const auto& choice : choices) list.push_back(choice.first);
  return join(list);
}

template <class T>
T parse_choice(const std::string& text, const Choices<T>& choices) {
  for (const auto& [label, value] : choices) {
    if (label == canonical(text)) return value;
  }
  throw Error("expected one of " + names(choices));
}

// "all", or names separated by commas. A repeated name counts once.
template <class T>
std::vector<T> parse_choices(const std::string& text, const Choices<T>& choices) {
  std::vector<T> values;
  if (canonical(text) == "all") {
    for (const auto& choice : choices) values.push_back(choice.second);
    return values;
  }
  std::set<std::string> seen;
  for (const std::string& word : split(canonical(text), ",")) {
    if (seen.insert(word).second) values.push_back(parse_choice(word, choices));
  }
  return values;
}

// With `digits` after the point, as in "12.50" and "1.2e-07".
std::string fixed(double value, int digits);
std::string scientific(double value, int digits = 1);
// As in "2.5%" and "noisy 31.0%".
std::string scatter_text(double scatter, bool noisy);
// As in "1.25x" and "0.0011x".
std::string times(double ratio);

// No smearing if rho or the steps were given as zero, as they are where a scan starts.
StoutSmearing unless_switched_off(const StoutSmearing& smearing, bool rho_given, bool steps_given);
// Refuses the option of a parameter that none of `actions` has.
[[noreturn]] void refuse_parameter(const std::string& parameter, const std::string& text,
                                   const std::vector<Action>& actions);

}  // namespace kdslash::app
