// The whole interface of the library kdslash::dslash, but for the optional kokkos.hpp. It knows no solver.
#pragma once

#include "kdslash/array.hpp"
#include "kdslash/error.hpp"
#include "kdslash/geometry.hpp"
#include "kdslash/io.hpp"
#include "kdslash/runtime.hpp"
