// The tuner's choices, in memory and in a JSON file. After trouble with the file, it works in memory alone.
// Not collective.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace kdslash {

class TuningCache {
 public:
  using Key = std::array<std::string, 3>;  // device, build, case

  // An empty path means no file.
  explicit TuningCache(std::filesystem::path path) : path_(std::move(path)) {}

  // Empty if the key is unknown.
  std::vector<int> find(const Key& key);
  // Also rewrites the file, with whatever other processes have added to it since.
  void store(const Key& key, const std::vector<int>& shape);
  // What went wrong with the file since the last call, for a warning; else empty.
  std::string take_trouble() { return std::exchange(trouble_, {}); }

 private:
  void merge_file();
  void give_up_file(const std::string& why);

  std::filesystem::path path_;
  std::string trouble_;
  std::map<Key, std::vector<int>> shapes_;
};

}  // namespace kdslash
