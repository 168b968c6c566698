// The whole public interface, but for the optional kokkos.hpp.
#pragma once

#include "kdslash/array.hpp"
#include "kdslash/eigen.hpp"
#include "kdslash/error.hpp"
#include "kdslash/fermion_field.hpp"
#include "kdslash/gauge_field.hpp"
#include "kdslash/io.hpp"
#include "kdslash/krylov.hpp"
#include "kdslash/lattice.hpp"
#include "kdslash/operator.hpp"
#include "kdslash/plan.hpp"
#include "kdslash/runtime.hpp"
#include "kdslash/solver.hpp"
