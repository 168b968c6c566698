#include "options/parameter.hpp"

#include <climits>
#include <nlohmann/json.hpp>

namespace kdslash {
namespace {

// Empty if the number is in the parameter's range.
std::string expectation(const Parameter& parameter, double value) {
  if (!std::isfinite(value)) return "finite";
  if (value >= parameter.least && value <= parameter.most) return "";
  if (parameter.least == above_zero) return value > 0 ? concat("at most ", parameter.most) : "above zero";
  return parameter.most == HUGE_VAL ? concat("at least ", parameter.least)
                                    : concat("from ", parameter.least, " to ", parameter.most);
}

// Reads text into each type of member.
struct Reader {
  const Parameter& parameter;
  const std::string& text;

  template <class Element>
  Element element(const std::string& part) const {
    Element value = {};
    Reader{parameter, part}(&value);
    return value;
  }

  void operator()(double* real) const {
    const std::string expected = expectation(parameter, *real = parse_real(text));
    if (!expected.empty()) throw Error("expected a number " + expected);
  }
  void operator()(int* integer) const {
    *integer = parse_integer(text, static_cast<int>(std::max<double>(parameter.least, INT_MIN)),
                             static_cast<int>(std::min<double>(parameter.most, INT_MAX)));
  }
  void operator()(std::complex<double>* number) const { *number = parse_complex(canonical(text)); }
  void operator()(bool* flag) const { *flag = parse_name(text, {"on", "off", "true", "false"}) % 2 == 0; }
  void operator()(std::array<bool, 4>* axes) const { *axes = parse_axes(text); }
  void operator()(std::filesystem::path* path) const { *path = parse_path(text); }
  void operator()(const Parameter::Choice& choice) const { choice.choose(parse_name(text, choice.names)); }
  void operator()(Parameter::Links* /*links*/) const { throw Error("expected links, as kdslash.gauge gives them"); }

  template <class Element>
  void operator()(std::optional<Element>* optional) const {
    *optional = element<Element>(text);
  }

  template <class Element>
  void operator()(std::vector<Element>* list) const {
    *list = mapped(split(text, ","), [&](const std::string& part) { return element<Element>(part); });
  }

  template <class Element>
  void operator()(std::array<Element, 4>* four) const {
    const std::vector<std::string> parts = split(text, std::is_integral_v<Element> ? "xX," : ",");
    if (parts.size() != 4)
      throw Error(std::is_integral_v<Element> ? "expected four integers for x, y, z and t, as 4x4x4x8 or 4,4,4,8"
                                              : "expected four numbers for x, y, z and t, as 0.5,0,0,0");
    std::ranges::transform(parts, four->begin(), [&](const std::string& part) { return element<Element>(part); });
  }
};

// Writes each type of member under a key.
struct Writer {
  Json& object;
  const std::string& key;

  void operator()(const auto* plain) const { object[key] = *plain; }
  void operator()(const std::array<bool, 4>* axes) const { object[key] = letters_of(*axes); }
  void operator()(const Parameter::Links* /*links*/) const {}
  void operator()(const std::filesystem::path* path) const {
    if (!path->empty()) object[key] = path->string();
  }

  template <class Element>
  void operator()(const std::optional<Element>* optional) const {
    if (*optional) object[key] = **optional;
  }

  void operator()(const std::vector<std::complex<double>>* numbers) const {
    const bool real = std::ranges::all_of(*numbers, [](std::complex<double> z) { return z.imag() == 0; });
    for (const std::complex<double> z : *numbers) {
      object[key].push_back(z.real());
      if (!real) object[key + "_imag"].push_back(z.imag());
    }
  }

  void operator()(const Parameter::Choice& choice) const {
    if (!choice.place) return;
    const std::string name =
        static_cast<std::size_t>(*choice.place) < choice.names.size() ? choice.names[*choice.place] : "";
    object[key] = number_in<int>(name) ? Json(*number_in<int>(name)) : Json(name);
  }
};

}  // namespace

std::string Parameter::key() const {
  std::string text = name;
  std::ranges::replace(text, '-', '_');
  return text;
}

void Parameter::read(const std::string& text) const { std::visit(Reader{*this, text}, member); }

Json to_json(const Parameters& table) {
  Json object = Json::object();
  for (const Parameter& parameter : table) std::visit(Writer{object, parameter.key()}, parameter.member);
  return object;
}

void check(const Parameters& table) {
  for (const Parameter& parameter : table) {
    const auto* choice = std::get_if<Parameter::Choice>(&parameter.member);
    if (choice != nullptr && static_cast<std::size_t>(choice->place.value_or(0)) >= choice->names.size())
      throw BadSetting(concat('`', parameter.name, "` must be one of ", join(choice->names)));
    if (choice != nullptr) continue;
    // A value that is no list is its own only element.
    for (const Json& value : to_json({parameter})) {
      for (const Json& number : value) {
        const std::string expected = number.is_number() ? expectation(parameter, number) : "";
        if (!expected.empty())
          throw BadSetting(concat('`', parameter.name, "` is ", number.get<double>(), ", but must be ", expected));
      }
    }
  }
}

void require_same(MPI_Comm comm, const Parameters& table) {
  const Json values = to_json(table);
  std::vector<std::string> entries;
  for (const auto& [key, value] : values.items())
    entries.push_back(key + ' ' + value.dump(-1, ' ', false, Json::error_handler_t::replace));
  require_same(comm, entries);
}

}  // namespace kdslash
