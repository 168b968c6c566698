// Faces of known content, by which a probe or a trial sees that an exchange has delivered.
#pragma once

#include "fields/records.hpp"

namespace kdslash {

// It differs for every pack of every face, so one that goes astray or is stale is noticed too. `face` is the
// receiver's.
KDSLASH_INLINE Pack face_stamp(int sender, int face, unsigned turn, std::int64_t index) {
  return {{{static_cast<unsigned>(sender), static_cast<unsigned>(face), turn, static_cast<unsigned>(index)}}};
}

bool has_stamps(const Pack* ghost, std::int64_t packs, int sender, int face, unsigned turn);

}  // namespace kdslash
