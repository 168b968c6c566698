// Facts that only the build system knows.
#pragma once

namespace kdslash::stamp {

extern const char* const version;
extern const char* const commit;
extern const char* const compiler;
extern const char* const flags;
// The names of those whose kernels are built, separated by commas.
extern const char* const operators;
extern const char* const precisions;

}  // namespace kdslash::stamp
