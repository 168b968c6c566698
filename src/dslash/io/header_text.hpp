// Values in text headers. A parser refuses anything but a whole, valid value, and names it by `key`.
#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <locale>

#include "io/file.hpp"
#include "kdslash/gauge_field.hpp"

namespace kdslash::io {

inline constexpr std::int64_t max_header_bytes = 1 << 20;

// A mean that a header records, and how far from it the links may lie.
struct StoredMean {
  static constexpr double least_tolerance = 2e-6;  // writers may sum in single precision

  double value = 0;
  double tolerance = least_tolerance;
};

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view space(" \t\r\n\0", 5);
  const auto first = text.find_first_not_of(space);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(space) + 1 - first);
}

inline std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = std::toupper(c, std::locale::classic());
  return upper;
}

// The values that lines of KEY = value give to a key, in upper case. Empty ones are left out.
inline std::vector<std::string> values_of_key(std::string_view text, std::string_view key) {
  std::vector<std::string> values;
  std::istringstream lines(upper_case(text));
  for (std::string line; std::getline(lines, line);) {
    const auto sign = line.find('=');
    if (sign == std::string::npos || trim(line.substr(0, sign)) != key) continue;
    if (const auto value = trim(std::string_view(line).substr(sign + 1)); !value.empty()) values.emplace_back(value);
  }
  return values;
}

// Text from a file as it may appear in a message: short, printable and in quotes.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t limit = 60;
  std::string shown(text.substr(0, limit));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return concat('"', shown, text.size() > limit ? "..." : "", '"');
}

// Eight digits.
inline std::string hex(std::uint32_t word) { return concat(std::hex, std::setfill('0'), std::setw(8), word); }

// A positive int.
inline int parse_count(std::string_view key, std::string_view text) {
  const int value = number_in<int>(text).value_or(0);
  if (value < 1) refuse(key, " is ", excerpt(text), ", not a positive 32-bit integer");
  return value;
}

inline std::uint32_t parse_hex(std::string_view key, std::string_view text) {
  const auto value =
      number_in<std::uint32_t>(text.substr(text.starts_with("0x") || text.starts_with("0X") ? 2 : 0), 16);
  if (!value) refuse(key, " is ", excerpt(text), ", not a 32-bit hexadecimal number");
  return *value;
}

// The tolerance is half a unit of the last digit, if that exceeds the least.
inline StoredMean parse_mean(std::string_view key, std::string_view text) {
  // Fortran writes D or Q for the E of an exponent.
  const auto digits = text.substr(0, text.find_first_of("eEdDqQ"));
  const double value =
      number_in<double>(digits == text ? std::string(text) : concat(digits, 'e', text.substr(digits.size() + 1)))
          .value_or(NAN);
  if (!std::isfinite(value)) refuse(key, " is ", excerpt(text), ", not a finite number such as 0.5937");
  const double exponent = digits == text ? 0 : number_in<double>(text.substr(digits.size() + 1)).value_or(0);
  const auto point = digits.find('.');
  const auto decimals = static_cast<double>(point == std::string_view::npos ? 0 : digits.size() - point - 1);
  return {.value = value, .tolerance = std::max(StoredMean::least_tolerance, std::pow(10, exponent - decimals) / 2)};
}

inline std::string chain_text(const ChainRecord& chain) {
  return concat(std::setprecision(17), "beta ", chain.beta, " seed ", chain.seed, " key ", chain.key, " update ",
                chain.update, " of ", chain.goal);
}

// Empty for an empty text.
inline std::optional<ChainRecord> parse_chain(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::istringstream words{std::string(text)};
  words.imbue(std::locale::classic());
  ChainRecord chain;
  std::string label;
  words >> label >> chain.beta >> label >> chain.seed >> label >> chain.key >> label >> chain.update >> label >>
      chain.goal;
  const bool in_range = chain.beta >= 0 && chain.beta <= 1e6 && chain.update >= 0 && chain.update <= chain.goal &&
                        chain.goal < std::int64_t{1} << 60;
  if (!words || !in_range) refuse("the record of its Markov chain, ", excerpt(text), ", is damaged");
  return chain;
}

}  // namespace kdslash::io
