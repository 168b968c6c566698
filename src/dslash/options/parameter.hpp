// One line of a table of options, or of an action's parameters. kdslash/options.hpp says what follows from it.
#pragma once

#include <cmath>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <variant>

#include "options/text.hpp"

namespace kdslash {

using Json = nlohmann::ordered_json;

// It refers to its member, which must outlive it.
struct Parameter {
  using Links = std::optional<GaugeField>;
  // One of a few names, by its place among them.
  struct Choice {
    std::vector<std::string> names;
    std::optional<int> place;  // empty if the member is unset, and past the names if it holds none of them
    std::function<void(int place)> choose;
  };

  std::string name;
  std::variant<double*, std::optional<double>*, int*, bool*, std::vector<double>*, std::vector<std::complex<double>>*,
               std::vector<int>*, std::array<double, 4>*, std::array<bool, 4>*, Extents*, std::optional<Extents>*,
               Links*, std::filesystem::path*, Choice>
      member;
  std::string help;
  double least = -HUGE_VAL;
  double most = HUGE_VAL;

  template <class Member>
  Parameter(std::string name, Member& member, std::string help, double least = -HUGE_VAL, double most = HUGE_VAL)
      : name(std::move(name)), member(refer_to(member)), help(std::move(help)), least(least), most(most) {}
  Parameter(std::string name, int& place, std::string help, std::vector<std::string> names)
      : name(std::move(name)),
        member(Choice{std::move(names), place, [&place](int chosen) { place = chosen; }}),
        help(std::move(help)) {}
  // A choice in which having no value has a name too.
  template <class Value>
  Parameter(std::string name, std::optional<Value>& value, std::string help, const char* unset)
      : Parameter(std::move(name), value, std::move(help)) {
    Choice& choice = std::get<Choice>(member);
    choice.names.insert(choice.names.begin(), unset);
    choice.place = choice.place.value_or(-1) + 1;
    choice.choose = [&value, named = choice.choose](int chosen) { chosen == 0 ? value.reset() : named(chosen - 1); };
  }

  std::string key() const;
  // Sets any member but links.
  void read(const std::string& text) const;

 private:
  template <class Member>
  static auto refer_to(Member& member) {
    using Value = typename decltype(std::optional(member))::value_type;
    if constexpr (std::is_enum_v<Value>) {
      const Choices<Value> choices = choices_of(Value());
      const auto place =
          std::ranges::find_if(choices, [&](const auto& one) { return one.second == member; }) - choices.begin();
      return Choice{names_of(choices), std::optional(member) ? std::optional<int>(place) : std::nullopt,
                    [&member, choices](int chosen) { member = choices[chosen].second; }};
    } else {
      return &member;
    }
  }
};

using Parameters = std::vector<Parameter>;

// The table of a struct of options. An Action has an overload of its own.
template <class Options>
Parameters parameters(Options& options) {
  Parameters all;
  list_options(options, [&](auto&&... line) { all.emplace_back(line...); });
  return all;
}

// Without members that are unset, and without links. Complex numbers have their imaginary parts under KEY_imag.
Json to_json(const Parameters& table);
// Refuses a value that is not finite, out of range, or none of its choices.
void check(const Parameters& table);
// Throws on every rank unless all have the same values. Collective.
void require_same(MPI_Comm comm, const Parameters& table);

// The same, for an action or a struct of options.
template <class Options>
void check_values(Options options) {
  check(parameters(options));
}
template <class... Options>
void require_same_values(MPI_Comm comm, Options... options) {
  if (ranks_in(comm) > 1) (require_same(comm, parameters(options)), ...);
}

// No smearing if rho or the steps were given as zero, as they are where a scan starts.
inline StoutSmearing unless_switched_off(const StoutSmearing& smearing, bool rho_given, bool steps_given) {
  return (rho_given && smearing.rho == 0) || (steps_given && smearing.steps == 0) ? StoutSmearing() : smearing;
}

}  // namespace kdslash
