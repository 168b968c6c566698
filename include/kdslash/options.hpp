// Each struct of options is followed by its table, a function list_options(options, option) that calls
//
//   option(name, member, help)    or    option(name, member, help, least, most)
//
// for each member. The name is the option of the command line, and with '_' for '-' the keyword in Python and the key
// in JSON. All three follow from the table, and so do the checks: numbers must be finite and in their range, and equal
// on all ranks.
#pragma once

#include <limits>
#include <string>
#include <vector>

namespace kdslash {

// As `least`, for a number that must be positive.
inline constexpr double above_zero = std::numeric_limits<double>::denorm_min();

// A member that is an enumeration needs a function choices_of(T), which lists the values that users may name.
template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

}  // namespace kdslash
