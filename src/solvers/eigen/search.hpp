// Finds the lowest modes of a Hermitian operator.
#pragma once

#include "core/message.hpp"
#include "core/system.hpp"
#include "kdslash/krylov.hpp"
#include "kdslash/plan.hpp"

namespace kdslash {

// What `tolerance` bounds: the residuals, or their ratio to the width of the spectrum that the modes cover.
enum class Goal : std::uint8_t { Absolute, Relative };

// As lowest_modes, but without its checks. Collective.
Modes search_modes(const LinearOperator& exact, const LinearOperator& sloppy, const EigenOptions& eigen, Goal goal);

// What that allocates, with blocks of `width` vectors of `vector_bytes` each, in a space of this dimension.
double search_memory(int count, int width, double vector_bytes, double dimension);

// The number of all modes of a form.
double dimension_of(const Geometry& geometry, const Action& action, Form form);

// These name `option` in their refusals.
void require_dimension(const std::string& option, int count, double dimension);
// Refuses a count for which a rank has no room, with the largest that fits. Collective.
void require_room_for_modes(MPI_Comm comm, const std::string& option, int count,
                            const std::function<double(int count)>& bytes);

}  // namespace kdslash
