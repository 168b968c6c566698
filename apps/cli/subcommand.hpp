// Turns declared options into Settings, through CLI11.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/settings.hpp"
#include "cli/values.hpp"

namespace kdslash::app {

using Text = const std::string&;

struct Option {
  std::string name;
  std::string type;
  std::string fallback;  // read as if typed; none if empty
  std::string help;
};

// One subcommand. CLI11 collects the text of the options, and `settings` converts it.
class Subcommand {
 public:
  Subcommand(CLI::App& parent, Text name, Command command, Text job, Text example)
      : app_(parent.add_subcommand(name, job)), command_(command) {
    app_->footer(
        concat("Example:\n  kdslash ", name, " ", example, "\n\nOptions that begin with --kokkos- go to Kokkos."));
    add({"--json", "FILE", "", "Write the result as JSON; with -, standard output holds the JSON alone"},
        [](Settings& s, Text text) { s.json = text == "-" ? text : parse_path(text); });
  }

  // Options are read in the order in which they are added.
  CLI::Option* add(const Option& option, const std::function<void(Settings&, Text)>& read) {
    CLI::Option* added = app_->add_option(option.name)->description(option.help)->type_name(option.type)->group(group_);
    if (!option.fallback.empty()) added->default_str(option.fallback);
    readers_.emplace_back([=](Settings& settings) {
      const bool typed = added->count() > 0;
      if (!typed && option.fallback.empty()) return;
      const std::string text = typed ? added->results().front() : option.fallback;
      if (typed) settings.given[option.name] = text;
      try {
        read(settings, text);
      } catch (const Error& error) {
        throw Error(concat(option.name, ' ', in_quotes(text), ": ", error.what()));
      }
    });
    return added;
  }

  void add_flag(Text name, Text help, bool Settings::* member) {
    const CLI::Option* added = app_->add_flag(name)->description(help)->disable_flag_override()->group(group_);
    readers_.emplace_back([=](Settings& settings) {
      settings.*member = added->count() > 0;
      if (settings.*member) settings.given[name] = "";
    });
  }

  template <class T, class Member>
  void add_choice(Option option, const Choices<T>& choices, Member member) {
    option.help += ": " + names(choices);
    add(option, [=](Settings& s, Text text) { std::invoke(member, s) = parse_choice(text, choices); });
  }

  // An option of type LIST takes several values; any other takes one.
  template <class T>
  void add_choices(Option option, const Choices<T>& choices, std::vector<T> Settings::* member) {
    const bool list = option.type == "LIST";
    option.help += ": " + names(choices);
    add(option, [=](Settings& s, Text text) {
      s.*member = list ? parse_choices(text, choices) : std::vector<T>{parse_choice(text, choices)};
    });
  }

  CLI::Option* add_path(Text name, Text help, std::string Settings::* member) {
    return add({name, "FILE", "", help}, [=](Settings& s, Text text) { s.*member = parse_path(text); });
  }

  void begin_group(Text title) { group_ = title; }
  bool chosen() const { return app_->parsed(); }

  Settings settings() const {
    Settings settings;
    settings.command = command_;
    for (const auto& read : readers_) read(settings);
    return settings;
  }

 private:
  CLI::App* app_;
  Command command_;
  std::string group_ = "Options";
  std::vector<std::function<void(Settings&)>> readers_;
};

}  // namespace kdslash::app
