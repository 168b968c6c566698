// What the extension of a file's name promises. Readers go by content, but people and other programs go by the name.
#pragma once

#include <filesystem>
#include <map>

#include "io/header_text.hpp"
#include "options/text.hpp"

namespace kdslash::io {

// "npy", "nersc", "ildg" or "json"; for a format that is never written, the extension; empty if it promises nothing.
inline std::string promised_format(const std::filesystem::path& path) {
  // Our ILDG files have SciDAC's records too, and JSON is text.
  static const std::map<std::string, std::string> written = {{".NPY", "npy"},   {".NERSC", "nersc"}, {".ILDG", "ildg"},
                                                             {".LIME", "ildg"}, {".SCIDAC", "ildg"}, {".QIO", "ildg"},
                                                             {".JSON", "json"}, {".TXT", "json"}};
  constexpr std::array others = {".MILC", ".OPENQCD", ".SZIN", ".H5",  ".HDF5", ".HDF",  ".NC",  ".NPZ",  ".MAT",
                                 ".PT",   ".PKL",     ".CSV",  ".TSV", ".XML",  ".YAML", ".YML", ".HTML", ".SVG",
                                 ".PNG",  ".PDF",     ".GZ",   ".BZ2", ".XZ",   ".ZST",  ".ZIP", ".TAR",  ".TGZ"};
  const std::string extension = upper_case(path.extension().string());
  if (written.contains(extension)) return written.at(extension);
  return std::ranges::count(others, extension) > 0 ? extension : "";
}

// That of links, if the name promises one that can be written.
inline std::optional<GaugeFormat> format_of_name(const std::filesystem::path& path) {
  for (const auto& [label, format] : choices_of(GaugeFormat())) {
    if (label == promised_format(path)) return format;
  }
  return std::nullopt;
}

// As config.000100.lime, for config.lime.
inline std::filesystem::path numbered(const std::filesystem::path& path, std::int64_t number) {
  return path.parent_path() /
         concat(path.stem().string(), '.', std::setfill('0'), std::setw(6), number, path.extension().string());
}

inline void check_name(const std::filesystem::path& path, std::string_view format) {
  const std::string promised = promised_format(path);
  if (promised.empty() || promised == format) return;
  refuse(path.string(), ": the extension ", path.extension().string(), " promises another format than the ", format,
         " that would be written; end the name in .", format);
}

}  // namespace kdslash::io
