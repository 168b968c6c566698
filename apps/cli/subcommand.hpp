// Turns declared options into Settings, through CLI11.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/report.hpp"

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
  using Reader = std::function<void(Settings&, Text)>;

  // `declare` adds its options to those that all have.
  Subcommand(CLI::App& parent, Text name, Command command, void (*declare)(Subcommand&), Text job, Text example)
      : app_(parent.add_subcommand(name, job)), command_(command) {
    app_->footer(
        concat("Example:\n  kdslash ", name, " ", example, "\n\nOptions that begin with --kokkos- go to Kokkos."));
    add({"--json", "FILE", "", "Write the result as JSON; with -, standard output holds the JSON alone"},
        [](Settings& s, Text text) { s.json = text == "-" ? text : parse_path(text); });
    add_table([](Settings& s) -> Parameters {
      return {{"timeout", s.timeout, "Seconds that a rank waits for others before it ends the job; 0 for ever", 0}};
    });
    declare(*this);
  }

  // Options are read in the order in which they are added. One without a type is a flag.
  CLI::Option* add(const Option& option, const Reader& read) {
    CLI::Option* added = option.type.empty() ? app_->add_flag(option.name)->disable_flag_override()
                                             : app_->add_option(option.name)->type_name(option.type);
    added->description(option.help)->group(group_)->default_str(option.fallback);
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

  // An option for each line of a table that has none yet. It sets every line of that name: each chosen action has its
  // own.
  void add_table(const std::function<Parameters(Settings&)>& table) {
    Settings defaults;
    for (const auto& [label, action] : all_actions()) defaults.actions.push_back(action);
    for (const Parameter& line : table(defaults)) {
      if (app_->get_option_no_throw("--" + line.name) != nullptr) continue;
      const Option option = describe(line);
      const bool is_links = std::holds_alternative<Parameter::Links*>(line.member);
      const auto read = [table, label = line.name, is_links](Settings& s, Text text) {
        if (is_links) s.link_files[label] = parse_path(text);
        for (const Parameter& own : table(s)) {
          if (own.name == label && !is_links) own.read(text);
        }
      };
      add({option.name, option.type, "", option.help}, read)->default_str(option.fallback);
    }
  }

  // An option of type LIST takes "all" or several names, of which a repeated one counts once. Any other takes one name.
  template <class T>
  void add_choices(Option option, const Choices<T>& choices, std::vector<T> Settings::* member,
                   const std::function<bool(std::string_view)>& in_all = nullptr) {
    option.help += ": " + join(names_of(choices));
    add(option, [=](Settings& s, Text text) {
      const bool list = option.type == "LIST";
      const bool all = list && canonical(text) == "all";
      std::set<std::string> seen;
      for (Text word : all ? names_of(choices) : split(canonical(text), list ? "," : "")) {
        if (seen.insert(word).second && (!all || !in_all || in_all(word)))
          (s.*member).push_back(parse_choice(word, choices));
      }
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
  // As --help shows it, with the line's present value as its default. A switch that is off becomes a flag.
  static Option describe(const Parameter& line) {
    // In the order of Parameter::member.
    constexpr std::array types = {"X",       "X",    "N",       "on|off",  "X,X,...", "X,X,...", "N,N,...",
                                  "X,X,X,X", "AXES", "XxYxZxT", "XxYxZxT", "FILE",    "FILE",    "NAME"};
    const Json value = to_json({line}).value(line.key(), Json(""));
    std::vector<std::string> parts;
    for (const Json& part : value) parts.push_back(part == true ? "on" : text_of(part));
    const auto* choice = std::get_if<Parameter::Choice>(&line.member);
    if (value == false) return {"--" + line.name, "", "", line.help};
    return {"--" + line.name, types.at(line.member.index()), join(parts, ","),
            line.help + (choice != nullptr ? ": " + join(choice->names) : "")};
  }

  CLI::App* app_;
  Command command_;
  std::string group_ = "Options";
  std::vector<std::function<void(Settings&)>> readers_;
};

}  // namespace kdslash::app
