#include "options/text.hpp"

#include <cctype>
#include <cmath>

namespace kdslash {

std::string canonical(std::string text) {
  for (char& letter : text)
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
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

int parse_integer(const std::string& text, int least, int most) {
  const auto value = number_in<int>(text);
  if (!value || *value < least || *value > most) throw Error(concat("expected an integer from ", least, " to ", most));
  return *value;
}

std::uint64_t parse_seed(const std::string& text) {
  const auto value = number_in<std::uint64_t>(text);
  if (!value) throw Error(concat("expected an integer from 0 to ", std::numeric_limits<std::uint64_t>::max()));
  return *value;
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

int parse_name(const std::string& text, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, canonical(text));
  if (found == names.end()) throw Error("expected one of " + join(names));
  return static_cast<int>(found - names.begin());
}

}  // namespace kdslash
