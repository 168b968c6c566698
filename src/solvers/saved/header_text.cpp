#include "saved/header_text.hpp"

#include <nlohmann/json.hpp>

#include "io/formats.hpp"
#include "kdslash/eigen.hpp"

namespace kdslash {
namespace {

constexpr std::string_view magic = "kdslash set-up ";
constexpr int version = 1;

// It ends with the CRC-32 of the second.
std::string first_line(std::string_view second) {
  const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(second.data()), second.size());
  return concat(magic, version, ' ', io::hex(static_cast<std::uint32_t>(crc)), '\n');
}

// The place of a key's word among two.
int one_of(const nlohmann::json& json, const char* key, std::string_view first, std::string_view second) {
  const std::string word = json.at(key);
  if (word != first && word != second) io::refuse("its ", key, " is ", in_quotes(word));
  return word == first ? 0 : 1;
}

}  // namespace

std::string header_text(const SetupHeader& header) {
  const auto hex = [](std::uint64_t sum) { return concat(std::hex, std::setfill('0'), std::setw(16), sum); };
  const nlohmann::ordered_json json = {{"kind", header.kind == SetupKind::Modes ? "modes" : "multigrid"},
                                       {"lattice", header.lattice},
                                       {"parity", header.parity == Sites::Even ? "even" : "odd"},
                                       {"slices", header.shape.slices},
                                       {"spins", header.shape.spins},
                                       {"eigenvalues", header.eigenvalues},
                                       {"residuals", header.residuals},
                                       {"checksums", mapped(header.checksums, hex)}};
  const std::string second = json.dump() + '\n';
  return first_line(second) + second;
}

std::string header_text_of(const io::File& file) {
  const std::string start = file.read_up_to(0, std::int64_t{128} * max_modes);
  if (!start.starts_with(magic))
    io::refuse_foreign(start.substr(0, io::signature_bytes), "a saved set-up or a .npy array of modes");
  const std::size_t second = start.find('\n') + 1, end = start.find('\n', second) + 1;
  if (second == 0 || end == 0) io::refuse("is truncated or damaged within its header");
  const std::string found = start.substr(magic.size(), start.find(' ', magic.size()) - magic.size());
  if (found != concat(version))
    io::refuse("is a set-up of version ", in_quotes(found), "; this kdslash reads ", version);
  if (!start.starts_with(first_line(start.substr(second, end - second))))
    io::refuse("is damaged: the checksum of its header disagrees");
  return start.substr(0, end);
}

SetupHeader parse_header_text(const std::string& text) try {
  const auto json = nlohmann::json::parse(text.substr(text.find('\n')));
  SetupHeader header = {.kind = static_cast<SetupKind>(one_of(json, "kind", "modes", "multigrid")),
                        .lattice = json.at("lattice"),
                        .shape = {.spins = json.at("spins"), .slices = json.at("slices")},
                        .parity = static_cast<Sites>(one_of(json, "parity", "even", "odd")),
                        .eigenvalues = json.at("eigenvalues"),
                        .residuals = json.at("residuals"),
                        .offset = std::ssize(text)};
  for (const auto& sum : json.at("checksums"))
    header.checksums.push_back(number_in<std::uint64_t>(sum.get<std::string>(), 16).value_or(0));
  const std::size_t modes = header.kind == SetupKind::Modes ? header.checksums.size() : 0;
  if (header.count() == 0 || header.eigenvalues.size() != modes || header.residuals.size() != modes)
    io::refuse("its header has no vectors, or not an eigenvalue and a residual for each mode");
  return header;
} catch (const nlohmann::json::exception& error) {
  io::refuse("its header cannot be understood: ", error.what());
}

}  // namespace kdslash
