// Output that replaces a file in one step, so that a failed run leaves the old one as it was. Nothing here is
// collective, and every Error names the file.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "io/signal_guard.hpp"

namespace kdslash {

// A symbolic link is followed. A stream, such as /dev/stdout or a pipe, is written in place.
void write_text_atomically(const std::filesystem::path& path, std::string_view text);

// Whether that would write in place, so that a second text would follow the first.
bool is_stream(const std::filesystem::path& path);

// Throws now if writing to `path` is bound to fail. Leaves nothing behind.
void check_writable(const std::filesystem::path& path);

// Whether two names lead to one regular file, present or not.
bool same_file(const std::filesystem::path& a, const std::filesystem::path& b);

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
// A lock or a reservation lasts while its file is open.
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

// Keeps other holders out of a file's folder while the file is read and replaced, where the file system has locks.
[[nodiscard]] OpenFile lock_folder(const std::filesystem::path& file);

// Holds the space of a file that is yet to be written, so that a full disk or a quota shows before the work and not
// after it. The space belongs to a file without a name, so nothing stays behind however the process ends. It is for so
// many complex doubles, and a header.
[[nodiscard]] OpenFile reserve_space(const std::filesystem::path& path, std::int64_t numbers);

// An empty temporary file beside the regular file that it is to become. It is removed unless committed.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::filesystem::path& temporary() const { return temporary_; }
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::optional<SignalGuard> guard_;
};

}  // namespace kdslash
