// What a solver allows and needs. Nothing here allocates or is collective, so it can plan for another job.
#pragma once

#include "kdslash/geometry.hpp"
#include "kdslash/solver.hpp"

namespace kdslash {

// These throw what Solver, pion_correlators, lowest_modes, fill_source or PhysicalMap would throw on any links.
void check_solver(const Action& action, const OperatorOptions& options = {}, const SolverOptions& solver_options = {},
                  const SolveTask& task = {});
void check_pion(const Action& action, const OperatorOptions& options = {}, const SolverOptions& solver_options = {},
                const std::vector<double>& masses = {});
void check_multigrid(const Geometry& geometry, const SolverOptions& solver_options);
void check_modes(const Geometry& geometry, const Action& action, const EigenOptions& eigen, Form form = Form::Schur,
                 const OperatorOptions& options = {});
void check_source(const Extents& global, const QuarkSource& source);
void check_physical(const Action& action);

// Upper estimates of the bytes that each adds on a rank, beside the gauge field and the fields passed to it.
double solver_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options = {},
                     const SolverOptions& solver_options = {}, const SolveTask& task = {});
// While so many modes are found.
double modes_memory(const Geometry& geometry, const Action& action, int count, Form form = Form::Schur,
                    const OperatorOptions& options = {});
// With `options.rhs` components of the source at a time.
double pion_memory(const Geometry& geometry, const Action& action, const OperatorOptions& options = {},
                   const SolverOptions& solver_options = {}, const PionOptions& pion = {});

}  // namespace kdslash
