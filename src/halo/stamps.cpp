#include "halo/stamps.hpp"

namespace kdslash {

bool has_stamps(const Pack* ghost, std::int64_t packs, int sender, int face, unsigned turn) {
  const auto wrong_words = KOKKOS_LAMBDA(std::int64_t i) {
    double wrong = 0;
    for (int k = 0; k < 4; ++k) wrong += ghost[i].words[k] == face_stamp(sender, face, turn, i).words[k] ? 0 : 1;
    return wrong;
  };
  return max_over("kdslash::probe::check", packs, wrong_words) == 0;
}

}  // namespace kdslash
