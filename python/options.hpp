// Keyword arguments, as the text of the command line's options.
#pragma once

#include <map>

#include "operators/actions/description.hpp"

namespace kdslash::python {

using Texts = std::map<std::string, std::string>;
using GivenLinks = std::map<std::string, GaugeField>;

// Each reader takes its options out, and `finish` judges what is left.
class Options {
 public:
  explicit Options(Texts texts) : texts_(std::move(texts)) {}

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
  Action action(Action action, GivenLinks links) {
    if (texts_.contains("mass") && texts_.contains("masses"))
      throw Error("mass would be ignored: masses takes its place");
    for (const Parameter& line : parameters(action)) {
      const auto* slot = std::get_if<Parameter::Links*>(&line.member);
      if (slot != nullptr && links.contains(line.name)) **slot = links.extract(line.name).mapped();
    }
    if (!links.empty()) throw Error("links are an option of improved-staggered alone, as fat and long");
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
      throw Error(concat("there is no option ", in_quotes(texts_.begin()->first), " here; help() lists them"));
  }

 private:
  Texts texts_;
};

// The one word of an argument that is no option.
template <class T>
T chosen(const std::string& name, const std::string& text, const Choices<T>& choices) {
  T value = choices.front().second;
  Options(Texts{{name, text}}).take(name, [&](const std::string& word) { value = parse_choice(word, choices); });
  return value;
}

inline Action action_of(Options& options, const std::string& name, const GivenLinks& links) {
  return options.action(chosen("operator", name, all_actions()), links);
}

inline Action changed(const Action& action, const Texts& texts, const GivenLinks& links) {
  Options options(texts);
  Action result = options.action(action, links);
  options.finish();
  return result;
}

}  // namespace kdslash::python
