// NERSC: lines of KEY = value between BEGIN_HEADER and END_HEADER, then the links in natural order.
#include "io/formats.hpp"

namespace kdslash::io {
namespace {

// Up to the end of its last line, where the links begin.
std::string read_header(const File& file) {
  const std::string text = upper_case(file.read_up_to(0, max_header_bytes));
  for (std::size_t start = 0, end = text.find('\n'); end != std::string::npos; end = text.find('\n', start)) {
    if (trim(text.substr(start, end - start)) == "END_HEADER") return text.substr(0, end + 1);
    start = end + 1;
  }
  refuse("the NERSC header has no END_HEADER line that ends in LF or CRLF",
         file.size() > max_header_bytes ? " within its limit of 1 MB" : "; the file is truncated or damaged");
}

// Empty if the key is absent or has no value.
std::string entry(std::string_view header, std::string_view key) {
  const auto values = values_of_key(header, key);
  for (const std::string& value : values) {
    if (value != values[0]) refuse(key, " is both ", excerpt(values[0]), " and ", excerpt(value));
  }
  return values.empty() ? "" : values[0];
}

std::string required_entry(std::string_view header, std::string_view key) {
  std::string value = entry(header, key);
  if (value.empty()) refuse("the NERSC header has no ", key);
  return value;
}

std::optional<StoredMean> mean_entry(std::string_view header, std::string_view key) {
  const std::string value = entry(header, key);
  return value.empty() ? std::nullopt : std::optional(parse_mean(key, value));
}

int stored_rows(std::string_view datatype) {
  if (datatype == "4D_SU3_GAUGE") return 2;
  if (datatype == "4D_SU3_GAUGE_3X3") return 3;
  refuse("DATATYPE is ", excerpt(datatype), ", not 4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3");
}

// The oldest writers knew only big-endian floats; plain IEEE64 is little-endian, as Grid reads it.
NumberType number_type(std::string_view name) {
  if (name.empty() || name == "IEEE32" || name == "IEEE32BIG") return {.real_bytes = 4, .order = std::endian::big};
  if (name == "IEEE32LITTLE") return {.real_bytes = 4, .order = std::endian::little};
  if (name == "IEEE64BIG") return {.real_bytes = 8, .order = std::endian::big};
  if (name == "IEEE64" || name == "IEEE64LITTLE") return {.real_bytes = 8, .order = std::endian::little};
  refuse("FLOATING_POINT is ", excerpt(name), ", not IEEE32BIG, IEEE32LITTLE, IEEE64BIG or IEEE64LITTLE");
}

}  // namespace

bool is_nersc(std::string_view start) { return upper_case(trim(start)).starts_with("BEGIN_HEADER"); }

LinkLayout describe_nersc(const File& file) {
  const std::string header = read_header(file);
  LinkLayout layout = {.format = GaugeFormat::Nersc,
                       .array = {.number = number_type(entry(header, "FLOATING_POINT"))},
                       .rows = stored_rows(required_entry(header, "DATATYPE")),
                       .plaquette = mean_entry(header, "PLAQUETTE"),
                       .link_trace = mean_entry(header, "LINK_TRACE"),
                       .chain = parse_chain(entry(header, "KDSLASH_CHAIN"))};
  Extents extents = {};
  for (int axis = 0; axis < 4; ++axis) {
    const std::string key = concat("DIMENSION_", axis + 1);
    extents[axis] = parse_count(key, required_entry(header, key));
  }
  if (const auto sum = entry(header, "CHECKSUM"); !sum.empty())
    layout.checksum = {.kind = ChecksumKind::Nersc, .words = {parse_hex("CHECKSUM", sum), 0}};
  layout.place(std::ssize(header), extents);
  check_size(layout.array, file.size());
  return layout;
}

Encoding nersc_encoding(const GaugeField& gauge, const GaugeObservables& observables) {
  const Extents& extents = gauge.lattice().global();
  const std::optional<ChainRecord> chain = gauge.chain();
  std::string start = "BEGIN_HEADER\nHDR_VERSION = 1.0\nDATATYPE = 4D_SU3_GAUGE_3x3\nSTORAGE_FORMAT = 1.0\n";
  for (int axis = 0; axis < 4; ++axis) start += concat("DIMENSION_", axis + 1, " = ", extents[axis], '\n');
  for (int axis = 0; axis < 4; ++axis) start += concat("BOUNDARY_", axis + 1, " = PERIODIC\n");
  // Ten decimals hide the rounding of the sums, which depends on the grid. Grid requires a SEQUENCE_NUMBER.
  start += concat(std::fixed, std::setprecision(10), "LINK_TRACE = ", observables.link_trace,
                  "\nPLAQUETTE = ", observables.plaquette, "\nCHECKSUM = ");
  const std::string rest = concat("\nENSEMBLE_ID = unknown\nSEQUENCE_NUMBER = ", chain ? chain->update : 0,
                                  chain ? "\nKDSLASH_CHAIN = " + chain_text(*chain) : "",
                                  "\nCREATOR = kdslash\nFLOATING_POINT = IEEE64BIG\nEND_HEADER\n");
  const auto frame = [start, rest](const Checksum& sum) { return Frame{start + sum.text() + rest, ""}; };
  return {std::endian::big, ChecksumKind::Nersc, frame};
}

}  // namespace kdslash::io
