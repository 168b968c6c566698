#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace kdslash {

// Bad input, or not enough memory. The text names the cause and what would work.
// A collective call that refuses its arguments or its data throws on every rank.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using WarningHandler = std::function<void(const std::string& text)>;

// Sends this process's warnings to `handler`, or with an empty one to standard error again, and returns the handler
// that it replaces. A warning of a collective call arises on the first rank of its communicator alone. If the
// handler throws there, the call throws on every rank, and has changed no operator or solver.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace kdslash
