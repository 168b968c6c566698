// Keyword arguments, as the text of the command line's options.
#pragma once

#include <map>

#include "cli/values.hpp"

namespace kdslash::python {

using Texts = std::map<std::string, std::string>;
using GivenLinks = std::map<std::string, GaugeField>;

// Each reader takes its options out, and `finish` judges what is left.
class Options {
 public:
  explicit Options(Texts texts) : texts_(std::move(texts)) {}

  // Calls read(text) if the option was given, and names it in a refusal.
  void take(const std::string& name, const std::function<void(const std::string&)>& read);

  template <class T, class Parser>
  void take(const std::string& name, T& value, const Parser& parse) {
    take(name, [&](const std::string& text) { value = parse(text); });
  }

  template <class T, class Choice>
  void choose(const std::string& name, T& value, const app::Choices<Choice>& choices) {
    take(name, [&](const std::string& text) { value = app::parse_choice(text, choices); });
  }

  // `action` with its parameters. Those of other actions are refused.
  Action action(Action action, const GivenLinks& links);
  LatticeOptions lattice_options(MPI_Comm comm);
  StoutSmearing stout();
  ReadOptions stored_phases();
  OperatorOptions operator_options();
  SolverOptions solver_options();
  PionOptions pion_options();
  void finish() const;

 private:
  Texts texts_;
};

// The one word of an argument that is no option.
template <class T>
T chosen(const std::string& name, const std::string& text, const app::Choices<T>& choices) {
  T value = choices.front().second;
  Options(Texts{{name, text}}).choose(name, value, choices);
  return value;
}

}  // namespace kdslash::python
