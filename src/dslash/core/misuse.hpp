// Turns what would be a crash in a user's program into an Error, or where nothing can be thrown into a message.
#pragma once

#include <memory>

#include "core/message.hpp"

namespace kdslash {

// `what` is the subject of the message.
void require_mpi(MPI_Comm comm, const char* what);
void require_kokkos(const char* what);
// Warns if it is too late to free the device memory of `what`.
bool can_free(const char* what);

// What a handle holds.
template <class Data>
Data& held(const std::shared_ptr<Data>& data, const char* what) {
  if (!data) throw Error(concat(what, " was used after it had been moved from"));
  return *data;
}

template <class Data>
Data& held_on_device(const std::shared_ptr<Data>& data, const char* what) {
  require_kokkos(what);
  return held(data, what);
}

template <class Data, class... Arguments>
std::shared_ptr<Data> make_on_device(const char* what, Arguments&&... arguments) {
  return {new Data(std::forward<Arguments>(arguments)...), [what](Data* data) {
            if (can_free(what)) delete data;
          }};
}

// For an enumeration whose values run from 0 to `last`.
template <class Enum>
Enum checked(Enum value, Enum last, const char* type) {
  if (value > last) throw Error(concat(type, '(', static_cast<int>(value), ") is not one of that type's values"));
  return value;
}

}  // namespace kdslash
