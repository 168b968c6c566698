#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <random>
#include <system_error>

#include "core/message.hpp"

namespace kdslash {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, const std::string& cause) {
  throw Error(concat(path.string(), ": cannot be written: ", cause));
}

[[noreturn]] void refuse(const fs::path& path, int code) { refuse(path, std::generic_category().message(code)); }

// The regular file, present or not, that `path` leads to; none if it leads to a stream.
std::optional<fs::path> replaceable_target(const fs::path& path) {
  if (path.empty()) throw Error("the name of an output file is empty");
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) refuse(path, "it is a directory");
    if (!S_ISREG(status.st_mode)) return std::nullopt;
  } else if (errno != ENOENT) {
    refuse(path, errno);
  }
  fs::path target = path;
  std::error_code error;
  while (fs::is_symlink(target, error)) {
    // An open descriptor, such as standard output sent to a file: its owner would lose sight of a replacement.
    if (fs::canonical(target.parent_path(), error).string().starts_with("/proc/")) return std::nullopt;
    target = target.parent_path() / fs::read_symlink(target, error);
    if (error) refuse(path, error.value());
  }
  return target;
}

enum class Sync : std::uint8_t { No, Yes };

void append(const fs::path& path, const fs::path& destination, std::string_view text, Sync sync) {
  std::FILE* file = std::fopen(destination.c_str(), "ab");
  if (file == nullptr) refuse(path, errno);
  const bool written = (text.empty() || std::fwrite(text.data(), text.size(), 1, file) == 1) &&
                       std::fflush(file) == 0 && (sync == Sync::No || fsync(fileno(file)) == 0);
  const int cause = errno;
  if (std::fclose(file) != 0 && written) refuse(path, errno);
  if (!written) refuse(path, cause);
}

}  // namespace

PendingFile::PendingFile(const fs::path& path) : path_(path) {
  const auto target = replaceable_target(path);
  if (!target) refuse(path, "it is a stream or a device, and binary output needs a regular file");
  target_ = *target;
  struct stat old = {};
  const bool replaces = stat(target_.c_str(), &old) == 0;
  if (replaces && access(target_.c_str(), W_OK) != 0) refuse(path, errno);

  std::random_device random;
  temporary_ = target_.parent_path() / concat(".kdslash-", std::hex, random(), '-', random(), '-', random(), ".tmp");
  guard_.emplace(temporary_);
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (descriptor < 0 && errno == ENOENT) refuse(path, "its folder does not exist");
  if (descriptor < 0) refuse(path, errno);
  // A file system without permissions may refuse this, which loses nothing.
  if (replaces) fchmod(descriptor, (old.st_mode & 0777) | S_IWUSR);
  close(descriptor);
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) refuse(path_, errno);
  temporary_.clear();
}

OpenFile reserve_space(const fs::path& path, std::int64_t numbers) {
  const std::int64_t bytes = 16 * numbers + 4096;
  const PendingFile beside(path);
  OpenFile space(std::fopen(beside.temporary().c_str(), "we"));
  if (!space) refuse(path, errno);
  const int cause = posix_fallocate(fileno(space.get()), 0, bytes);
  if (cause == 0) return space;
  refuse(path, concat(std::generic_category().message(cause), "; it needs ", format_bytes(static_cast<double>(bytes))));
}

void write_text_atomically(const fs::path& path, std::string_view text) {
  if (!replaceable_target(path)) return append(path, path, text, Sync::No);
  PendingFile pending(path);
  append(path, pending.temporary(), text, Sync::Yes);
  pending.commit();
}

bool is_stream(const fs::path& path) { return !replaceable_target(path); }

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::is_regular_file(a, error) && fs::equivalent(a, b, error)) return true;
  const auto target = [&](fs::path path) {
    for (int links = 0; links < 64 && fs::is_symlink(path, error); ++links)
      path = path.parent_path() / fs::read_symlink(path, error);
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return !fs::is_character_file(a, error) && !fs::is_fifo(a, error) && !target(a).empty() && target(a) == target(b);
}

OpenFile lock_folder(const fs::path& file) {
  const auto target = replaceable_target(file);
  OpenFile folder(std::fopen(fs::absolute(target.value_or(file)).parent_path().c_str(), "re"));
  const auto is_taken = [&] { return flock(fileno(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; };
  // A writer holds it for milliseconds. One that has been stopped must not stop the others.
  for (int tries = 0; folder && tries < 5000 && is_taken(); ++tries) usleep(2000);
  return folder;
}

void check_writable(const fs::path& path) {
  if (replaceable_target(path)) {
    const PendingFile trial(path);
  } else if (access(path.c_str(), W_OK) != 0) {
    refuse(path, errno);
  }
}

}  // namespace kdslash
