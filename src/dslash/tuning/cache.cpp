#include "tuning/cache.hpp"

#include "io/atomic_file.hpp"
#include "io/json_file.hpp"

namespace kdslash {
namespace {

constexpr const char* format_name = "kdslash-tuning";
constexpr int format_version = 1;

}  // namespace

// A file that cannot be understood may be someone's data or a later release's cache, so it is never overwritten.
void TuningCache::give_up_file(const std::string& why) {
  trouble_ = concat("tuning cache ", path_.string(), " is not used: ", why, "; delete it or name another");
  path_.clear();
}

void TuningCache::merge_file() {
  try {
    if (path_.empty() || !std::filesystem::exists(path_)) return;
    if (!std::filesystem::is_regular_file(path_)) throw Error("it is not a regular file");
    if (std::filesystem::is_empty(path_)) return;
    const auto document = read_json(path_);
    if (document.at("format") != format_name || document.at("version") != format_version)
      throw Error(concat("it is not version ", format_version, " of ", format_name));
    for (const auto& entry : document.at("entries")) {
      shapes_.emplace(Key{entry.at("device"), entry.at("build"), entry.at("case")},
                      entry.at("shape").get<std::vector<int>>());
    }
  } catch (const std::exception& error) {
    give_up_file(error.what());
  }
}

std::vector<int> TuningCache::find(const Key& key) {
  if (!shapes_.contains(key)) merge_file();
  return shapes_.contains(key) ? shapes_.at(key) : std::vector<int>();
}

void TuningCache::store(const Key& key, const std::vector<int>& shape) {
  shapes_[key] = shape;
  if (path_.empty()) return;
  try {
    if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path());
    const OpenFile lock = lock_folder(path_);
    merge_file();
    if (path_.empty()) return;
    nlohmann::json document = {{"format", format_name}, {"version", format_version}};
    for (const auto& [names, numbers] : shapes_) {
      document["entries"].push_back(
          {{"device", names[0]}, {"build", names[1]}, {"case", names[2]}, {"shape", numbers}});
    }
    write_text_atomically(path_, document.dump() + '\n');
  } catch (const std::exception& error) {
    give_up_file(error.what());
  }
}

}  // namespace kdslash
