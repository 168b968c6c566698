#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/message.hpp"

namespace kdslash {

// NOLINTNEXTLINE(misc-no-recursion): `levels` deep at most
inline bool is_deeper(const nlohmann::json& value, int levels) {
  if (!value.is_structured()) return false;
  return levels == 0 ||
         std::any_of(value.begin(), value.end(), [&](const auto& inner) { return is_deeper(inner, levels - 1); });
}

// Parsing takes any depth, but copying or printing a very deep value would exhaust the stack. The Error does not name
// the file.
inline nlohmann::json read_json(const std::filesystem::path& path) {
  constexpr int max_depth = 64;
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) throw Error("there is no file of that name that can be read");
  nlohmann::json document = nlohmann::json::parse(file);
  if (is_deeper(document, max_depth))
    throw Error(concat("its JSON is nested too deeply; the limit is ", max_depth, " levels"));
  return document;
}

}  // namespace kdslash
