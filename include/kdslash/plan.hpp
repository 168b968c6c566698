// What a solver allows and needs. Nothing here allocates or needs a Lattice, so it can plan for another job.
#pragma once

#include "kdslash/geometry.hpp"
#include "kdslash/solver.hpp"

namespace kdslash {

// The options with what `setup` and `save_setup` imply: the method, and the number of modes or of null vectors. All
// functions below take them so. It reads the header of `setup`, and is collective.
SolverOptions with_setup(MPI_Comm comm, const Action& action, const OperatorOptions& options,
                         SolverOptions solver_options, const SolveTask& task = {});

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

// As a solve would report them.
std::vector<Level> multigrid_levels(const Geometry& geometry, const MultigridOptions& options = {});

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
