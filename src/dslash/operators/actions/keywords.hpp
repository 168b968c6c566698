// The options of Python and of C, as the text of the command line's.
#pragma once

#include <map>

#include "kdslash/io.hpp"
#include "operators/actions/description.hpp"

namespace kdslash {

using Texts = std::map<std::string, std::string>;
using GivenFields = std::map<std::string, std::variant<GaugeField, OwnClover>>;  // "fat", "long" and "clover"

// Each reader takes its options out, and `finish` judges what is left.
class Keywords {
 public:
  // `lister` is where users find the options.
  explicit Keywords(Texts texts, const char* lister = "help()") : texts_(std::move(texts)), lister_(lister) {}

  // Calls read(text) if the option was given, and names it in a refusal.
  void take(const std::string& name, const std::function<void(const std::string&)>& read) {
    const auto given = texts_.extract(name);
    try {
      if (given) read(given.mapped());
    } catch (const Error& error) {
      throw Error(concat(name, ' ', in_quotes(given.mapped()), ": ", error.what()));
    }
  }

  void take(const Parameters& table) {
    for (const Parameter& line : table) take(line.key(), [&](const std::string& text) { line.read(text); });
  }

  template <class Struct>
  Struct take(Struct options = {}) {
    take(parameters(options));
    return options;
  }

  // `action` with its parameters. Those of other actions are refused.
  Action action(Action action, GivenFields fields) {
    if (texts_.contains("mass") && texts_.contains("masses"))
      throw Error("mass would be ignored: masses takes its place");
    for (const Parameter& line : parameters(action)) {
      if (auto* const* slot = std::get_if<Parameter::Links*>(&line.member)) take_field(fields, line.name, **slot);
    }
    std::visit([&](auto& kind) { take_clover(fields, kind); }, action);
    if (!fields.empty())
      throw Error(
          "links are an option of improved-staggered alone, as fat and long; and a clover term of the clover types");
    take(parameters(action));
    for (auto& [label, other] : all_actions()) {
      for (const Parameter& line : parameters(other))
        take(line.key(), [&](const std::string& text) { refuse_parameter(line.name, text, {action}); });
    }
    return action;
  }

  std::uint64_t seed(std::uint64_t value = 1) {
    take("seed", [&](const std::string& text) { value = parse_seed(text); });
    return value;
  }

  ReadOptions read_options() {
    auto reading = take<ReadOptions>();
    take("link_length", [&](const std::string& text) { reading.link_length = parse_integer(text, 1, 3); });
    return reading;
  }

  StoutSmearing stout() {
    const bool rho_given = texts_.contains("stout_rho");
    const bool steps_given = texts_.contains("stout_steps");
    return unless_switched_off(take<StoutSmearing>(), rho_given, steps_given);
  }

  OperatorOptions operator_options() {
    auto options = take(OperatorOptions{.stout = stout()});
    std::string cache;
    take("tune_cache", [&](const std::string& text) { cache = parse_path(text); });
    bool tune = !cache.empty();
    take(Parameters{{"tune", tune, ""}});
    if (tune) options.tuner = Tuner(cache);
    return options;
  }

  void finish() const {
    if (!texts_.empty())
      throw Error(concat("there is no option ", in_quotes(texts_.begin()->first), " here; ", lister_, " lists them"));
  }

 private:
  template <class Field>
  static void take_field(GivenFields& fields, const std::string& name, std::optional<Field>& place) {
    if (fields.contains(name) && std::holds_alternative<Field>(fields.at(name)))
      place = std::get<Field>(fields.extract(name).mapped());
  }

  template <class Kind>
  void take_clover(GivenFields& fields, Kind& kind) const {
    if constexpr (requires { kind.own_clover; }) {
      take_field(fields, "clover", kind.own_clover);
      if (kind.own_clover && (texts_.contains("csw") || texts_.contains("csw_time")))
        throw Error("csw would be ignored: your own clover term takes its place");
    }
  }

  Texts texts_;
  const char* lister_;
};

// The one word of an argument that is no option.
template <class T>
T chosen(const std::string& name, const std::string& text, const Choices<T>& choices) {
  T value = choices.front().second;
  Keywords(Texts{{name, text}}).take(name, [&](const std::string& word) { value = parse_choice(word, choices); });
  return value;
}

inline Action action_of(Keywords& options, const std::string& name, const GivenFields& links) {
  return options.action(chosen("operator", name, all_actions()), links);
}

inline Action changed(const Action& action, const Texts& texts, const GivenFields& links) {
  Keywords options(texts);
  Action result = options.action(action, links);
  options.finish();
  return result;
}

}  // namespace kdslash
