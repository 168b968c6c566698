#include "io/links.hpp"

namespace kdslash::io {
namespace {

constexpr std::size_t link_numbers = 9;

using Links = std::span<Complex, GaugeField::numbers_per_site>;

std::span<Complex> link(Links links, int mu) { return links.subspan(link_numbers * mu, link_numbers); }

void rebuild_third_row(std::span<Complex> u) {
  u[6] = std::conj(u[1] * u[5] - u[2] * u[4]);
  u[7] = std::conj(u[2] * u[3] - u[0] * u[5]);
  u[8] = std::conj(u[0] * u[4] - u[1] * u[3]);
}

void decode_natural(const LinkLayout& layout, const char* record, Links links) {
  const std::int64_t numbers = std::int64_t{3} * layout.rows;
  const std::int64_t step = layout.number.bytes();
  for (int mu = 0; mu < 4; ++mu) {
    const int place = layout.format == GaugeFormat::DdAlphaAmg ? 3 - mu : mu;
    decode(layout.number, record + place * numbers * step, step, link(links, mu).first(numbers));
    if (layout.rows == 2) rebuild_third_row(link(links, mu));
  }
}

void decode_reversed(const LinkLayout& layout, const char* record, std::int64_t plane_bytes, Links links) {
  for (int mu = 0; mu < 4; ++mu) {
    for (std::int64_t row = 0; row < 3; ++row) {
      decode(layout.number, record + (mu + 4 * row) * plane_bytes, 12 * plane_bytes,
             link(links, mu).subspan(3 * row, 3));
    }
  }
}

// An even site finds each of its links with the odd site at which the link ends.
void decode_from_odd_sites(const LinkLayout& layout, Block& block, const Coordinates& site, int even, Links links) {
  const std::int64_t step = layout.number.bytes();
  for (int mu = 0; mu < 4; ++mu) {
    Coordinates odd = site;
    odd[mu] += even;
    const int place = 2 * ((mu + 1) % 4) + even;
    decode(layout.number, block.record(odd) + step * 9 * place, step, link(links, mu));
  }
}

}  // namespace

std::vector<Complex> read_links(const File& file, const LinkLayout& layout, const Box& box, Checksum& checksum) {
  const SiteArray& array = layout.array;
  Box stored = box;
  if (array.order == SiteOrder::ZPairs) {
    for (int& size : stored.size) ++size;
  }
  Block block(array, stored, 0, array.planes);
  block.read(file);

  std::vector<Complex> values(volume(box.size) * GaugeField::numbers_per_site);
  Complex* next = values.data();
  for_each_site(box.size, [&](const Coordinates& site) {
    const Links links(next, Links::extent);
    next += Links::extent;
    Coordinates global = {};
    bool first_copy = true;
    for (int axis = 0; axis < 4; ++axis) {
      global[axis] = box.origin[axis] + site[axis];
      first_copy = first_copy && global[axis] < array.extents[axis];
    }
    const char* record = block.record(site);
    if (first_copy) {
      checksum.add(natural_index(global, array.extents), std::string_view(record, array.record_bytes),
                   layout.number.order);
    }
    switch (array.order) {
      case SiteOrder::Natural:
        decode_natural(layout, record, links);
        break;
      case SiteOrder::Reversed:
        decode_reversed(layout, record, block.plane_bytes(), links);
        break;
      case SiteOrder::ZPairs:
        decode_from_odd_sites(layout, block, site, (global[0] + global[1] + global[2] + global[3] + 1) % 2, links);
        break;
    }
  });
  return values;
}

}  // namespace kdslash::io
