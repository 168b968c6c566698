// Faces that travel in a narrower precision than their fields have. Hops see wide copies, and so know one format only.
#pragma once

#include "halo/transports/transport.hpp"
#include "lattice/box.hpp"

namespace kdslash {

// Of a field or a face whose records have `count` complex numbers.
std::int64_t record_bytes(Precision precision, int count, std::int64_t records);

enum class Conversion : std::uint8_t { Narrow, Widen };

class NarrowFaces {
 public:
  // A face along each axis has so many `records`.
  NarrowFaces(Precision wide, Precision narrow, int count, const std::array<std::int64_t, 4>& records);

  SideBuffers buffers(int side) const { return {copies_[0][side ^ 1], copies_[1][side]}; }
  // From the wide outgoing faces to those that travel, or from the ghosts that have come to the wide ones.
  void convert(const Space& space, const FacePointers& travelling, Conversion conversion) const;

 private:
  Precision wide_, narrow_;
  int count_;
  PerAxis<std::int64_t> records_;
  std::vector<View<Pack*>> memory_;
  std::array<FacePointers, 2> copies_ = {};  // the wide ones, for each Conversion
};

}  // namespace kdslash
