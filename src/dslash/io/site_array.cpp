#include "io/site_array.hpp"

#include <algorithm>
#include <iomanip>

namespace kdslash::io {
namespace {

constexpr std::int64_t chunk_bytes = 4 << 20;

struct Axes {
  std::array<int, 4> in_file;  // fastest first
  std::array<int, 4> to_fill;  // a chunk takes the whole of each before it grows along the next
};

Axes axes(SiteOrder order) {
  if (order == SiteOrder::Reversed) return {.in_file = {3, 2, 1, 0}, .to_fill = {3, 0, 2, 1}};
  if (order == SiteOrder::ZPairs) return {.in_file = {2, 1, 0, 3}, .to_fill = {2, 0, 1, 3}};
  return {.in_file = {0, 1, 2, 3}, .to_fill = {0, 1, 2, 3}};
}

}  // namespace

double SiteArray::bytes() const {
  double product = static_cast<double>(record_bytes) * planes / (order == SiteOrder::ZPairs ? 2 : 1);
  for (const int extent : extents) product *= extent;
  return product;
}

void check_size(const SiteArray& array, std::int64_t end, const char* container) {
  const auto held = static_cast<double>(end - array.offset);
  if (held == array.bytes()) return;
  refuse(std::fixed, std::setprecision(0), "the size disagrees with the header: a ", to_string(array.extents),
         " lattice needs ", array.bytes(), " bytes of data, but ", container, " holds ", held,
         held < array.bytes() ? "; it is truncated, or the header is wrong" : "");
}

std::vector<Box> chunks(const Box& box, SiteOrder order, std::int64_t numbers_per_site) {
  std::int64_t room = chunk_bytes / (numbers_per_site * static_cast<std::int64_t>(sizeof(Complex)));
  Extents size = {};
  Extents counts = {};
  for (const int axis : axes(order).to_fill) {
    size[axis] = static_cast<int>(std::clamp<std::int64_t>(room, 1, box.size[axis]));
    counts[axis] = (box.size[axis] - 1) / size[axis] + 1;
    room /= size[axis];
  }
  std::vector<Box> list;
  for_each_site(counts, [&](const Coordinates& index) {
    Box& chunk = list.emplace_back();
    for (int axis = 0; axis < 4; ++axis) {
      const int start = index[axis] * size[axis];
      chunk.origin[axis] = box.origin[axis] + start;
      chunk.size[axis] = std::min(size[axis], box.size[axis] - start);
    }
  });
  return list;
}

Block::Block(const File& file, const SiteArray& array, const Box& box, int first_plane, int planes)
    : plane_bytes_(array.record_bytes) {
  std::array<std::vector<std::int64_t>, 4> offsets;  // in the file, of the distinct coordinates; fastest axis first
  Extents counts = {};
  std::int64_t file_plane_bytes = array.record_bytes;
  for (int level = 0; level < 4; ++level) {
    const int axis = axes(array.order).in_file[level];
    const int sites_per_record = array.order == SiteOrder::ZPairs && axis == 2 ? 2 : 1;
    auto& places = places_[axis];
    for (int i = 0; i < box.size[axis]; ++i)
      places.push_back((box.origin[axis] + i) % array.extents[axis] / sites_per_record * file_plane_bytes);
    auto& distinct = offsets[level] = places;
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (auto& place : places) place = (std::ranges::lower_bound(distinct, place) - distinct.begin()) * plane_bytes_;
    counts[level] = static_cast<int>(distinct.size());
    plane_bytes_ *= counts[level];
    file_plane_bytes *= array.extents[axis] / sites_per_record;
  }
  bytes_.resize(plane_bytes_ * planes);

  // Records that follow each other in the file are read as one piece, from `start` there to `piece` here.
  std::int64_t start = 0;
  std::span<char> piece = std::span(bytes_).first(0);
  for (int plane = first_plane; plane < first_plane + planes; ++plane) {
    for_each_site(counts, [&](const Coordinates& index) {
      std::int64_t offset = array.offset + plane * file_plane_bytes;
      for (int level = 0; level < 4; ++level) offset += offsets[level][index[level]];
      if (offset != start + std::ssize(piece)) {
        file.read(start, piece);
        start = offset;
        piece = piece.last(0);
      }
      piece = std::span(piece.data(), piece.size() + array.record_bytes);
    });
  }
  file.read(start, piece);
}

}  // namespace kdslash::io
