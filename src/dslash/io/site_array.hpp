// The one path between a file and a rank's sites: boxes of sites, moved a few megabytes at a time.
#pragma once

#include "io/file.hpp"
#include "io/numbers.hpp"
#include "lattice/grid.hpp"

namespace kdslash::io {

enum class SiteOrder : std::uint8_t {
  Natural,   // x fastest, then y, z, t
  Reversed,  // t fastest, then z, y, x
  ZPairs,    // z fastest, then y, x, t; one record for the sites at z = 2n and 2n + 1
};

// Where a file keeps its values: from `offset` on, `planes` arrays that each hold a record for every site.
struct SiteArray {
  std::int64_t offset = 0;
  Extents extents = {};
  SiteOrder order = SiteOrder::Natural;
  NumberType number = {};
  std::int64_t record_bytes = 0;
  int planes = 1;

  // In floating point, because the extents of a header may have any product.
  double bytes() const;
};

// Refuses an array that does not end at byte `end`, where `container` ends.
void check_size(const SiteArray& array, std::int64_t end, const char* container = "the file");

struct Box {
  Coordinates origin = {};
  Extents size = {};

  // Of a site that is given relative to the origin.
  Coordinates global(const Coordinates& site) const {
    return {origin[0] + site[0], origin[1] + site[1], origin[2] + site[2], origin[3] + site[3]};
  }
};

inline Box local_box(const Lattice& lattice) { return {.origin = lattice.origin(), .size = lattice.local()}; }

// Calls visit(coordinates relative to the origin) in natural order.
template <class Visit>
void for_each_site(const Extents& size, const Visit& visit) {
  for (int t = 0; t < size[3]; ++t) {
    for (int z = 0; z < size[2]; ++z) {
      for (int y = 0; y < size[1]; ++y) {
        for (int x = 0; x < size[0]; ++x) visit(Coordinates{x, y, z, t});
      }
    }
  }
}

// Cuts a box into chunks of a few megabytes, shaped for long runs both in a file of this order and in a field.
std::vector<Box> chunks(const Box& box, SiteOrder order, std::int64_t numbers_per_site);

// Cuts the values of a box into runs whose sites are also consecutive in the natural order of a `whole` that contains
// it. `visit` gets the number there of each run's first site, and its values.
template <class Values, class Visit>
void for_each_run(const Box& box, const Box& whole, Values&& values, Visit&& visit) {
  // A run goes along x, and on along each further axis while the box spans the whole of those before.
  Extents runs = box.size;
  for (int axis = 0; axis < 4; ++axis) {
    runs[axis] = 1;
    if (box.size[axis] < whole.size[axis]) break;
  }
  const std::size_t length = values.size() / volume(runs);
  for_each_site(runs, [&](const Coordinates& start) {
    visit(natural_index(box.global(start), whole.size) - natural_index(whole.origin, whole.size),
          std::span(values).subspan(natural_index(start, runs) * length, length));
  });
}

// The records of a box, read into memory. The array repeats periodically, so the box may reach beyond its extents.
class Block {
 public:
  Block(const File& file, const SiteArray& array, const Box& box, int first_plane, int planes);

  // The record in the first plane of a site, given relative to the origin of the box.
  const char* record(const Coordinates& site) const {
    return bytes_.data() + places_[0][site[0]] + places_[1][site[1]] + places_[2][site[2]] + places_[3][site[3]];
  }
  std::int64_t plane_bytes() const { return plane_bytes_; }

 private:
  std::int64_t plane_bytes_;
  std::array<std::vector<std::int64_t>, 4> places_;  // in memory, by axis and coordinate in the box
  std::vector<char> bytes_;
};

}  // namespace kdslash::io
