// The whole interface of both libraries, but for the optional kokkos.hpp.
#pragma once

#include "kdslash/dslash.hpp"
#include "kdslash/krylov.hpp"
#include "kdslash/plan.hpp"
