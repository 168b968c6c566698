// LIME: a run of typed records, which carries both ILDG and SciDAC files. Writers differ in the order of records and in
// their message flags, and some write malformed XML, so records are found by type and values by their tags.

#include "io/formats.hpp"

namespace kdslash::io {
namespace {

constexpr std::int64_t header_bytes = 144;
constexpr std::uint32_t magic = 0x456789ab;
constexpr std::size_t max_records = 100000;
constexpr std::string_view title = "Gauge field written by kdslash";
constexpr std::uint16_t begins_message = 0x8000;
constexpr std::uint16_t ends_message = 0x4000;

struct Record {
  std::string type;
  std::int64_t offset = 0;
  std::int64_t length = 0;

  bool is_binary() const { return type == "ildg-binary-data" || type == "scidac-binary-data"; }
};

std::int64_t padded(std::int64_t length) { return (length + 7) / 8 * 8; }

class Records {
 public:
  explicit Records(const File& file) : file_(&file) {
    for (std::int64_t offset = 0; offset < file.size(); offset += padded(list_.back().length)) {
      const std::string header = file.read_up_to(offset, header_bytes);
      if (std::ssize(header) < header_bytes) refuse("is truncated within the LIME record header at byte ", offset);
      if (!is_lime(header)) refuse("is damaged: no LIME record begins at byte ", offset);
      if (list_.size() == max_records) refuse("has more than ", max_records, " LIME records");
      offset += header_bytes;
      const std::string type = header.substr(16, header.find('\0', 16) - 16);
      const auto length = load<std::uint64_t>(header.data() + 8, std::endian::big);
      if (length > static_cast<std::uint64_t>(file.size() - offset))
        refuse("is truncated: the LIME record ", excerpt(type), " has a size of ", length, " bytes, but only ",
               file.size() - offset, " follow");
      list_.push_back({.type = type, .offset = offset, .length = static_cast<std::int64_t>(length)});
      if (list_.back().is_binary()) binaries_.push_back(static_cast<int>(list_.size()) - 1);
    }
  }

  const Record& operator[](int index) const { return list_[index]; }
  const std::vector<int>& binaries() const { return binaries_; }

  // The text of the first record of a type; empty if there is none.
  std::string first(std::string_view type) const {
    const auto found = std::ranges::find(list_, type, &Record::type);
    return found == list_.end() ? "" : text(*found);
  }

  // The text of the record of a type that belongs to a binary record: the nearest on the side where writers put it,
  // `step` being -1 or 1, short of the next binary record. A lone binary record owns the other side too.
  std::string beside(int binary, int step, std::string_view type) const {
    for (int i = binary + step; i >= 0 && i < std::ssize(list_) && !list_[i].is_binary(); i += step) {
      if (list_[i].type == type) return text(list_[i]);
    }
    return binaries_.size() == 1 ? first(type) : "";
  }

 private:
  std::string text(const Record& record) const {
    if (record.length > max_header_bytes)
      refuse("the LIME record ", record.type, " has ", record.length, " bytes; the limit for text is 1 MB");
    return file_->read_up_to(record.offset, record.length);
  }

  const File* file_;
  std::vector<Record> list_;
  std::vector<int> binaries_;
};

// The text of an element, whatever its namespace prefix and attributes; empty if there is none.
std::string_view element(std::string_view xml, std::string_view tag) {
  const auto skip_past = [&](std::string_view mark) {
    const auto at = xml.find(mark);
    xml.remove_prefix(at == std::string_view::npos ? xml.size() : at + mark.size());
  };
  for (skip_past("<"); !xml.empty(); skip_past("<")) {
    if (xml.starts_with("!--")) {
      skip_past("-->");
      continue;
    }
    const std::string_view name = xml.substr(0, xml.find_first_of(" \t\r\n<>"));
    if (name.starts_with('/') || name.substr(name.find(':') + 1) != tag) continue;
    skip_past(">");
    if (!trim(xml).starts_with("<![CDATA[")) return trim(xml.substr(0, xml.find('<')));
    skip_past("<![CDATA[");
    return trim(xml.substr(0, xml.find("]]>")));
  }
  return {};
}

// A scidac-binary-data record may hold any field. Its description says which, and tmLQCD's propagators have none.
bool holds_links(std::string_view description) {
  const auto size = element(description, "typesize");
  const auto count = element(description, "datacount");
  if (size.empty() || count.empty()) {
    const std::string type = upper_case(element(description, "datatype"));
    const auto names = [&](const char* word) { return type.find(word) != std::string::npos; };
    return !description.empty() && std::ranges::none_of(std::array{"FERMION", "PROPAGATOR", "VECTOR"}, names);
  }
  return ((size == "72" || size == "144") && count == "4") || ((size == "288" || size == "576") && count == "1");
}

std::optional<Extents> scidac_extents(std::string_view xml) {
  const auto dims = element(xml, "dims");
  if (dims.empty()) return std::nullopt;
  std::istringstream words{std::string(dims)};
  words.imbue(std::locale::classic());
  Extents extents = {};
  std::string word;
  for (int& extent : extents) {
    if (!(words >> word)) refuse("<dims> is ", excerpt(dims), ", not four extents");
    extent = parse_count("an extent in <dims>", word);
  }
  if (words >> word) refuse("<dims> is ", excerpt(dims), ", not four extents");
  return extents;
}

int real_bytes(std::string_view precision) {
  if (precision == "32" || precision == "F") return 4;
  if (precision == "64" || precision == "D") return 8;
  refuse("<precision> is ", excerpt(precision), ", not 32 or 64 (ILDG), or F or D (SciDAC)");
}

Extents apply_ildg_format(std::string_view xml, LinkLayout& layout) {
  if (const auto field = element(xml, "field"); !field.empty() && upper_case(field) != "SU3GAUGE")
    refuse("<field> is ", excerpt(field), ", not su3gauge");
  if (const auto rows = element(xml, "rows"); !rows.empty()) layout.rows = parse_count("<rows>", rows);
  if (layout.rows != 2 && layout.rows != 3) refuse("<rows> is ", layout.rows, ", not 2 or 3");
  layout.array.number.real_bytes = real_bytes(element(xml, "precision"));
  const auto extent = [&](const char* tag) { return parse_count(concat('<', tag, '>'), element(xml, tag)); };
  return {extent("lx"), extent("ly"), extent("lz"), extent("lt")};
}

std::optional<StoredMean> xlf_plaquette(const std::string& info) {
  const auto values = values_of_key(info, "PLAQUETTE");
  if (values.empty()) return std::nullopt;
  return parse_mean("the plaquette in xlf-info", values[0].substr(0, values[0].find_first_of(" ,\t")));
}

std::string record_header(std::string_view type, std::int64_t length, std::uint16_t flags) {
  std::string header(header_bytes, '\0');
  store(header.data(), magic, std::endian::big);
  store(header.data() + 4, std::uint16_t{1}, std::endian::big);
  store(header.data() + 6, flags, std::endian::big);
  store(header.data() + 8, length, std::endian::big);
  type.copy(header.data() + 16, type.size());
  return header;
}

std::string text_record(std::string_view type, std::string text, std::uint16_t flags) {
  const std::string header = record_header(type, std::ssize(text), flags);
  text.resize(padded(std::ssize(text)));
  return header + text;
}

std::string xml_record(std::string_view type, const std::string& xml, std::uint16_t flags = 0) {
  return text_record(type, R"(<?xml version="1.0" encoding="UTF-8"?>)" + xml, flags);
}

}  // namespace

bool is_lime(std::string_view start) { return order_of_magic(start, magic) == std::endian::big; }

LinkLayout describe_lime(const File& file) {
  const Records records(file);
  if (records.binaries().empty())
    refuse(
        "is a LIME file that holds no gauge field: it has no ildg-binary-data or scidac-binary-data record; is it "
        "truncated?");
  std::vector<int> fields = records.binaries();
  const auto description = [&](int binary) { return records.beside(binary, -1, "scidac-private-record-xml"); };
  std::erase_if(fields, [&](int binary) {
    return records[binary].type == "scidac-binary-data" && !holds_links(description(binary)) &&
           records.beside(binary, -1, "ildg-format").empty();
  });
  if (fields.empty()) {
    const std::string first = description(records.binaries().front());
    const auto type = element(first, "datatype");
    refuse("is a LIME file that holds no gauge field; ",
           type.empty() ? "nothing describes its data as links" : "its <datatype> is " + excerpt(type));
  }
  const int field = fields.front();
  const Record& data = records[field];
  LinkLayout layout = {.format = data.type == "ildg-binary-data" ? GaugeFormat::Ildg : GaugeFormat::Scidac,
                       .fields = static_cast<int>(fields.size())};
  layout.plaquette = xlf_plaquette(records.beside(field, -1, "xlf-info"));
  // Other writers normalise these two in more than one way.
  if (const std::string info = records.beside(field, -1, "scidac-record-xml"); element(info, "info") == title) {
    layout.plaquette = parse_mean("the plaquette <plaq>", element(info, "plaq"));
    layout.link_trace = parse_mean("the link trace <linktr>", element(info, "linktr"));
  }
  if (layout.fields == 1) layout.chain = parse_chain(element(records.first("scidac-file-xml"), "kdslashChain"));
  if (const std::string sums = records.beside(field, 1, "scidac-checksum"); !sums.empty()) {
    layout.checksum = {.kind = ChecksumKind::Scidac,
                       .words = {parse_hex("the checksum <suma>", element(sums, "suma")),
                                 parse_hex("the checksum <sumb>", element(sums, "sumb"))}};
  }

  const std::string file_xml = records.first("scidac-private-file-xml");
  auto extents = scidac_extents(file_xml);
  if (const std::string format = records.beside(field, -1, "ildg-format"); !format.empty()) {
    const Extents ildg = apply_ildg_format(format, layout);
    if (extents && *extents != ildg)
      refuse("the extents are ", to_string(ildg), " in ildg-format, but ", to_string(*extents), " in <dims>");
    extents = ildg;
  } else if (extents) {
    layout.array.number.real_bytes = real_bytes(element(description(field), "precision"));
  } else {
    layout.array.offset = data.offset;
    layout.bare_bytes = data.length;
    return layout;
  }
  layout.place(data.offset, *extents);
  const auto volume_format = element(file_xml, "volfmt");
  if (static_cast<double>(data.length) < layout.array.bytes() && (volume_format == "1" || volume_format == "2"))
    refuse("is one part of a SciDAC multi-file or partitioned set; only single files are read");
  check_size(layout.array, data.offset + data.length, "the binary record");
  return layout;
}

void fit_bare_links(LinkLayout& layout, const Extents& extents) {
  const std::int64_t bytes = layout.bare_bytes.value_or(0);
  for (const int real_bytes : {8, 4}) {
    layout.array.number.real_bytes = real_bytes;
    layout.place(layout.array.offset, extents);
    if (layout.array.bytes() == static_cast<double>(bytes)) return;
  }
  refuse("records no extents, and the size of its links does not fit a ", to_string(extents), " lattice: ", bytes,
         " bytes make ", bytes / 576, " sites in double precision, or ", bytes / 288, " in single");
}

// The records and their order are QIO's, which takes no others. Grid needs the logical file name, and checks usqcdInfo.
Encoding ildg_encoding(const GaugeField& gauge, const GaugeObservables& observables) {
  const Extents& extents = gauge.lattice().global();
  const auto [x, y, z, t] = extents;
  const std::string record = gauge.chain() ? "<kdslashChain>" + chain_text(*gauge.chain()) + "</kdslashChain>" : "";
  const std::string before =
      xml_record("scidac-private-file-xml",
                 concat("<scidacFile><version>1.1</version><spacetime>4</spacetime><dims>", x, ' ', y, ' ', z, ' ', t,
                        " </dims><volfmt>0</volfmt></scidacFile>"),
                 begins_message) +
      xml_record("scidac-file-xml", concat("<title>", title, record, "</title>"), ends_message) +
      xml_record("scidac-private-record-xml",
                 "<scidacRecord><version>1.1</version><date>unknown</date><recordtype>0</recordtype>"
                 "<datatype>QDP_D3_ColorMatrix</datatype><precision>D</precision><colors>3</colors><spins>1</spins>"
                 "<typesize>144</typesize><datacount>4</datacount></scidacRecord>",
                 begins_message) +
      xml_record(
          "scidac-record-xml",
          concat(std::fixed, std::setprecision(10), "<usqcdInfo><version>1.0</version><plaq>", observables.plaquette,
                 "</plaq><linktr>", observables.link_trace, "</linktr><info>", title, "</info></usqcdInfo>")) +
      xml_record("ildg-format", concat(R"(<ildgFormat xmlns="http://www.lqcd.org/ildg"><version>1.0</version>)",
                                       "<field>su3gauge</field><precision>64</precision><lx>", x, "</lx><ly>", y,
                                       "</ly><lz>", z, "</lz><lt>", t, "</lt></ildgFormat>")) +
      text_record("ildg-data-lfn", "lfn://unknown", 0) + record_header("ildg-binary-data", 576 * volume(extents), 0);
  const auto frame = [before](const Checksum& checksum) {
    const std::string sums = concat("<scidacChecksum><version>1.0</version><suma>", hex(checksum.words[0]),
                                    "</suma><sumb>", hex(checksum.words[1]), "</sumb></scidacChecksum>");
    return Frame{before, xml_record("scidac-checksum", sums, ends_message)};
  };
  return {std::endian::big, ChecksumKind::Scidac, frame};
}

}  // namespace kdslash::io
