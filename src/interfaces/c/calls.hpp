// What all calls of the C interface share: handles, errors, and the ranks' agreement on their arguments.
#pragma once

#include "core/misuse.hpp"
#include "kdslash/kdslash.h"
#include "kdslash/own_clover.hpp"
#include "operators/actions/keywords.hpp"

namespace kdslash::c {

// The communicator on which ranks agree whether a call may go ahead. All handles on the same ranks share one, so a rank
// that is given NULL for a handle can still tell the others, unless it takes part in several sets of ranks.
using Ranks = std::shared_ptr<MPI_Comm>;

// Collective.
Ranks ranks_of(MPI_Comm comm);

struct Handle {
  Ranks ranks;
};

// Runs a call, and turns what it throws into a status and a message.
kds_status guarded(const std::function<void()>& call) noexcept;
kds_status fail(kds_status status, const std::string& text);

// Runs `check`, which must not be collective. If it throws on any rank or the handle is null, all ranks throw.
void agree_on(const Handle* handle, const char* name, const std::function<void()>& check = nullptr);

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(concat(name, " is NULL"));
  return *pointer;
}

inline std::string given_text(const char* text, const char* name) { return &given(text, name); }

// A place for a new handle, which stays NULL if the call fails.
template <class T>
void clear_place(T** made) {
  if (made != nullptr) *made = nullptr;
}

Keywords keywords_of(kds_options options);

// For a field with so many slices and with these axes on each site. It refuses a size that does not fit.
UserArray described(const kds_array& array, const Lattice& lattice, int slices, const std::vector<std::int64_t>& inner);
Sites sites_of(const kds_array& array);

}  // namespace kdslash::c

struct kds_lattice : kdslash::c::Handle {
  kdslash::Lattice lattice;
};

struct kds_gauge : kdslash::c::Handle {
  kdslash::GaugeField gauge;
};

struct kds_clover : kdslash::c::Handle {
  kdslash::OwnClover clover;
};
