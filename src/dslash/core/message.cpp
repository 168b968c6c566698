#include "core/message.hpp"

#include <array>
#include <iomanip>
#include <iostream>
#include <regex>
#include <utility>

namespace kdslash {
namespace {

WarningHandler warning_handler;

std::string spelled(std::string text, const char* prefix, char separator) {
  for (std::smatch option; std::regex_search(text, option, std::regex("`([a-z0-9-]+)`"));) {
    std::string name = option[1];
    std::ranges::replace(name, '-', separator);
    text = concat(option.prefix(), prefix, name, option.suffix());
  }
  return text;
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

BadSetting::BadSetting(const std::string& text) : Error(spelled(text, "", '_')), original_(text) {}

std::string BadSetting::for_command_line() const { return spelled(marked(), "--", '-'); }

WarningHandler set_warning_handler(WarningHandler handler) {
  return std::exchange(warning_handler, std::move(handler));
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return concat(std::setprecision(3), bytes, ' ', units.at(unit));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t limit = 100;
  std::string shown(text.substr(0, limit));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' '; }, ' ');
  return concat('\'', shown, text.size() > limit ? "..." : "", '\'');
}

void warn(const std::string& text) {
  if (warning_handler) return warning_handler(text);
  std::cerr << concat("kdslash: warning: ", text, '\n');
}

void warn(MPI_Comm comm, const std::string& text) {
  std::exception_ptr thrown;
  try {
    if (rank_in(comm) == 0 && !text.empty()) warn(text);
  } catch (...) {
    thrown = std::current_exception();
  }
  std::string fatal = thrown ? text : "";
  broadcast_text(comm, 0, fatal);
  if (thrown) std::rethrow_exception(thrown);
  if (!fatal.empty()) throw FatalWarning(fatal);
}

}  // namespace kdslash
