#include "cli/values.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iomanip>
#include <limits>

#include "io/file_name.hpp"

namespace kdslash::app {
namespace {

template <class T>
Choices<T> by_name(const std::vector<T>& values) {
  Choices<T> choices;
  choices.reserve(values.size());
  for (const T& value : values) choices.emplace_back(name(value), value);
  return choices;
}

// As in "1.2", "0.35i" and "1.2-3e-2j".
std::complex<double> parse_complex(const std::string& text) {
  if (!text.ends_with('i') && !text.ends_with('j')) return parse_real(text);
  std::size_t sign = text.find_last_of("+-");
  while (sign != std::string::npos && sign > 0 && std::tolower(text[sign - 1]) == 'e')
    sign = text.find_last_of("+-", sign - 1);
  if (sign == std::string::npos) sign = 0;
  if (!number_in<double>(text.substr(sign, text.size() - sign - 1)))
    throw Error("expected a number such as 1.2+0.35i or 1+1i");
  return {sign > 0 ? parse_real(text.substr(0, sign)) : 0, parse_real(text.substr(sign, text.size() - sign - 1))};
}

template <class T, class Parser>
std::array<T, 4> parse_four(const std::vector<std::string>& parts, const char* expected, const Parser& parse) {
  std::array<T, 4> values = {};
  if (parts.size() != values.size()) throw Error(concat("expected four ", expected));
  std::ranges::transform(parts, values.begin(), parse);
  return values;
}

}  // namespace

std::string canonical(std::string text) {
  for (char& letter : text) {
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

std::vector<std::string> split(const std::string& text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (separators.find(letter) != std::string_view::npos) {
      parts.emplace_back();
    } else if (letter != ' ' || !parts.back().empty()) {
      parts.back() += letter;
    }
  }
  return parts;
}

double parse_real(const std::string& text) {
  const auto value = number_in<double>(text);
  if (!value || !std::isfinite(*value)) throw Error("expected a finite number");
  return *value;
}

double parse_positive(const std::string& text, double most) {
  const double value = parse_real(text);
  if (value <= 0) throw Error("expected a number above zero");
  if (value > most) throw Error(concat("the limit is ", most));
  return value;
}

std::vector<double> parse_reals(const std::string& text) {
  std::vector<double> values;
  for (const std::string& part : split(text, ",")) values.push_back(parse_real(part));
  return values;
}

int parse_integer(const std::string& text, int least, int most) {
  const auto value = number_in<int>(text);
  if (!value || *value < least || *value > most) throw Error(concat("expected an integer from ", least, " to ", most));
  return *value;
}

std::vector<int> parse_integers(const std::string& text, int unit, int most) {
  std::vector<int> values;
  for (const std::string& part : split(text, ",")) {
    const int value = parse_integer(part, unit, most);
    if (value % unit != 0) throw Error(concat("expected multiples of ", unit));
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

std::uint64_t parse_seed(const std::string& text) {
  const auto value = number_in<std::uint64_t>(text);
  if (!value) throw Error(concat("expected an integer from 0 to ", std::numeric_limits<std::uint64_t>::max()));
  return *value;
}

Extents parse_extents(const std::string& text) {
  return parse_four<int>(split(text, "xX,"), "integers for x, y, z and t, as 4x4x4x8 or 4,4,4,8",
                         [](const std::string& part) { return parse_integer(part, 1, max_extent); });
}

Coordinates parse_site(const std::string& text) {
  return parse_four<int>(split(text, ","), "integers for x, y, z and t, as 0,0,0,8",
                         [](const std::string& part) { return parse_integer(part, 0, max_extent - 1); });
}

std::array<double, 4> parse_phases(const std::string& text) {
  return parse_four<double>(split(text, ","), "numbers for x, y, z and t, in units of pi, as 0.5,0,0,0", parse_real);
}

void parse_parameter(const Parameter& parameter, const std::string& text) {
  if (const auto* real = std::get_if<double*>(&parameter.value))
    **real = parameter.positive ? parse_positive(text) : parse_real(text);
  if (const auto* optional = std::get_if<std::optional<double>*>(&parameter.value)) **optional = parse_real(text);
  if (const auto* integer = std::get_if<int*>(&parameter.value))
    **integer = parse_integer(text, parameter.least, parameter.most);
  if (const auto* list = std::get_if<Parameter::Complexes>(&parameter.value)) {
    *list->real = *list->imag = {};
    for (const std::string& part : split(canonical(text), ",")) {
      list->real->push_back(parse_complex(part).real());
      list->imag->push_back(parse_complex(part).imag());
    }
    if (std::ranges::count(*list->imag, 0) == std::ssize(*list->imag)) list->imag->clear();
  }
}

StoutSmearing unless_switched_off(const StoutSmearing& smearing, bool rho_given, bool steps_given) {
  return (rho_given && smearing.rho == 0) || (steps_given && smearing.steps == 0) ? StoutSmearing() : smearing;
}

void refuse_parameter(const std::string& parameter, const std::string& text, const std::vector<Action>& actions) {
  std::vector<std::string> chosen;
  std::string remedy = "leave it out, or choose an operator that has it";
  for (Action action : actions) {
    chosen.emplace_back(name(action));
    if (parameter != "mass" || std::ranges::count(parameters(action), "kappa", &Parameter::name) == 0) continue;
    const double kappa = 0.5 / (1 + 3 * describe(action).stencil.anisotropy + parse_real(text));
    remedy = concat("a bare mass of ", text, " is --kappa ", std::setprecision(12), kappa);
  }
  throw BadSetting(concat("--", parameter, " does not apply to ", join(chosen), "; ", remedy));
}

std::string letters_of(const std::array<bool, 4>& axes) {
  std::string letters;
  for (int axis = 0; axis < 4; ++axis) {
    if (axes.at(axis)) letters += axis_letters[axis];
  }
  return letters;
}

std::array<bool, 4> parse_axes(const std::string& text) {
  std::array<bool, 4> axes = {};
  if (canonical(text) == "none") return axes;
  for (const char letter : canonical(text)) {
    const auto axis = axis_letters.find(letter);
    if (axis == std::string_view::npos) throw Error("expected letters of xyzt, as in zt, or none");
    axes[axis] = true;
  }
  return axes;
}

std::string parse_path(const std::string& text) {
  if (text.empty()) throw Error("expected the name of a file");
  if (text == "-") throw Error("standard input and output cannot serve here; for a file of that name, write ./-");
  if (text.starts_with("--"))
    throw Error("expected the name of a file, not an option; for such a name, write ./" + text);
  return text;
}

Choices<Action> all_actions() { return by_name(named_actions()); }

Choices<Form> all_forms() {
  return by_name<Form>({Form::Hop, Form::Full, Form::Schur, Form::SchurSym, Form::Dslash4pre, Form::Dslash5,
                        Form::M5inv, Form::Site, Form::SiteInverse});
}

Choices<Precision> all_precisions() {
  return by_name<Precision>({Precision::Double, Precision::Single, Precision::Half});
}

Choices<Transport> all_transports() {
  return by_name<Transport>({Transport::Auto, Transport::Peer, Transport::Nccl, Transport::Device, Transport::Host});
}

Choices<Reconstruct> all_reconstructs() {
  return {{"18", Reconstruct::Eighteen}, {"12", Reconstruct::Twelve}, {"8", Reconstruct::Eight}};
}

Choices<TimeBoundary> all_time_boundaries() {
  return {{"periodic", TimeBoundary::Periodic}, {"antiperiodic", TimeBoundary::Antiperiodic}};
}
Choices<Sites> all_parities() { return {{"even", Sites::Even}, {"odd", Sites::Odd}}; }
Choices<Method> all_methods() { return {{"cg", Method::Cg}, {"bicgstab", Method::BiCgStab}}; }
Choices<SourceKind> all_sources() {
  return {{"point", SourceKind::Point}, {"wall", SourceKind::Wall}, {"shell", SourceKind::Shell}};
}
Choices<StoredPhases> all_stored_phases() { return {{"none", StoredPhases::None}, {"milc", StoredPhases::Milc}}; }
Choices<int> all_axes() { return {{"x", 0}, {"y", 1}, {"z", 2}, {"t", 3}}; }
Choices<GaugeFormat> written_formats() {
  return by_name<GaugeFormat>({GaugeFormat::Nersc, GaugeFormat::Ildg, GaugeFormat::Npy});
}

std::optional<GaugeFormat> format_of_name(const std::filesystem::path& path) {
  for (const auto& [label, format] : written_formats()) {
    if (label == io::promised_format(path)) return format;
  }
  return std::nullopt;
}

std::string fixed(double value, int digits) { return concat(std::fixed, std::setprecision(digits), value); }

std::string scientific(double value, int digits) { return concat(std::scientific, std::setprecision(digits), value); }

std::string scatter_text(double scatter, bool noisy) {
  return std::isnan(scatter) ? "unknown" : concat(noisy ? "noisy " : "", fixed(100 * scatter, 1), '%');
}

std::string times(double ratio) { return fixed(ratio, ratio < 0.1 ? 4 : 2) + "x"; }

}  // namespace kdslash::app
