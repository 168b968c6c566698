# Run at every build: writes the source behind src/core/build_stamp.hpp, touching it only when it changes.
execute_process(COMMAND git describe --always --dirty --abbrev=12 WORKING_DIRECTORY "${SOURCE}" OUTPUT_VARIABLE commit
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#include "core/build_stamp.hpp"

const char* const kdslash::stamp::version = "@VERSION@";
const char* const kdslash::stamp::commit = "@commit@";
const char* const kdslash::stamp::compiler = "@COMPILER@";
const char* const kdslash::stamp::flags = R"text(@FLAGS@)text";
const char* const kdslash::stamp::operators = "@OPERATORS@";
const char* const kdslash::stamp::precisions = "@PRECISIONS@";
]])
