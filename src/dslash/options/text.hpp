// Values from text, as the command line and Python give them. A parser's Error says what would work, and its caller
// names the option.
#pragma once

#include "core/message.hpp"
#include "kdslash/io.hpp"
#include "kdslash/operator.hpp"

namespace kdslash {

inline constexpr std::string_view axis_letters = "xyzt";

// Lower case, with '-' for '_'.
std::string canonical(std::string text);
std::vector<std::string> split(const std::string& text, std::string_view separators);

double parse_real(const std::string& text);
std::complex<double> parse_complex(const std::string& text);
int parse_integer(const std::string& text, int least, int most);
std::uint64_t parse_seed(const std::string& text);
std::array<bool, 4> parse_axes(const std::string& text);
std::string letters_of(const std::array<bool, 4>& axes);
std::string parse_path(const std::string& text);

template <class T>
Choices<T> by_name(const std::vector<T>& values) {
  return mapped(values, [](const T& value) { return std::pair(std::string(name(value)), value); });
}

// The values that users may name. The argument only selects the type.
inline Choices<Form> choices_of(Form) {
  using enum Form;
  return by_name<Form>({Hop, Full, Schur, SchurSym, Dslash4pre, Dslash5, M5inv, Site, SiteInverse});
}
inline Choices<Precision> choices_of(Precision) {
  return by_name<Precision>({Precision::Double, Precision::Single, Precision::Half});
}
inline Choices<Transport> choices_of(Transport) {
  return by_name<Transport>({Transport::Auto, Transport::Peer, Transport::Nccl, Transport::Device, Transport::Host});
}
// Those that are written.
inline Choices<GaugeFormat> choices_of(GaugeFormat) {
  return by_name<GaugeFormat>({GaugeFormat::Nersc, GaugeFormat::Ildg, GaugeFormat::Npy});
}
inline Choices<Reconstruct> choices_of(Reconstruct) {
  return {{"18", Reconstruct::Eighteen}, {"12", Reconstruct::Twelve}, {"8", Reconstruct::Eight}};
}
inline Choices<LinkPrecision> choices_of(LinkPrecision) { return {{"quarter", LinkPrecision::Quarter}}; }
inline Choices<TimeBoundary> choices_of(TimeBoundary) {
  return {{"periodic", TimeBoundary::Periodic}, {"antiperiodic", TimeBoundary::Antiperiodic}};
}
inline Choices<Sites> choices_of(Sites) { return {{"even", Sites::Even}, {"odd", Sites::Odd}}; }
inline Choices<StoredPhases> choices_of(StoredPhases) {
  using enum StoredPhases;
  return {{"none", None}, {"bare", Bare}, {"antiperiodic", Antiperiodic}, {"milc", Milc}, {"all", All}};
}

template <class T>
std::vector<std::string> names_of(const Choices<T>& choices) {
  return mapped(choices, &Choices<T>::value_type::first);
}

template <class T>
std::string name_of_choice(T value) {
  const Choices<T> choices = choices_of(value);
  return std::ranges::find(choices, value, &Choices<T>::value_type::second)->first;
}

// Its place among the names.
int parse_name(const std::string& text, const std::vector<std::string>& names);

template <class T>
T parse_choice(const std::string& text, const Choices<T>& choices) {
  return choices[parse_name(text, names_of(choices))].second;
}

}  // namespace kdslash
