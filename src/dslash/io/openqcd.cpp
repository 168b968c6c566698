// openQCD and DDalphaAMG: four extents and the plaquette, normalised to 3, then the links; all little-endian. The two
// differ in the order of extents and links, and only the plaquette tells which a file has.
#include <utility>

#include "io/formats.hpp"

namespace kdslash::io {
namespace {

constexpr std::int64_t openqcd_header_bytes = 24;
constexpr NumberType number = {.real_bytes = 8, .order = std::endian::little};

// In openQCD's reading of the header: t, x, y, z.
Extents header_extents(std::string_view header) {
  const auto word = [&](int offset) { return load<std::int32_t>(header.data() + offset, number.order); };
  return {word(4), word(8), word(12), word(0)};
}

LinkLayout as_ddalphaamg(LinkLayout layout) {
  Extents extents = layout.array.extents;
  std::swap(extents[0], extents[2]);
  layout.format = GaugeFormat::DdAlphaAmg;
  layout.place(openqcd_header_bytes, extents);
  return layout;
}

}  // namespace

bool is_openqcd(std::string_view start) {
  return std::ssize(start) >= openqcd_header_bytes &&
         std::ranges::all_of(header_extents(start), [](int extent) { return extent > 0 && extent <= 4096; });
}

LinkLayout describe_openqcd(const File& file) {
  const std::string header = file.read_up_to(0, openqcd_header_bytes);
  const LinkLayout layout = {.format = GaugeFormat::OpenQcd,
                             .array = {.offset = openqcd_header_bytes,
                                       .extents = header_extents(header),
                                       .order = SiteOrder::ZPairs,
                                       .number = number,
                                       .record_bytes = number.bytes() * 8 * 9},
                             .plaquette = StoredMean{.value = load<double>(header.data() + 16, number.order) / 3}};
  check_size(layout.array, file.size(), "the file, taken as openQCD or DDalphaAMG,");
  return layout;
}

LinkLayout choose_openqcd_order(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& openqcd) {
  const LinkLayout ddalphaamg = as_ddalphaamg(openqcd);
  if (std::ranges::any_of(openqcd.array.extents, [](int extent) { return extent % 2 != 0; })) return ddalphaamg;
  const StoredMean stored = openqcd.plaquette.value_or(StoredMean{});
  const auto miss = [&](double plaquette) { return std::abs(plaquette - stored.value); };

  // In the wrong order a thermalised field has a plaquette near zero, so a corner of the lattice usually decides. The
  // reader checks the plaquette of the whole field in any case.
  constexpr int corner = 6;
  double first = mean_plaquette(comm, path, openqcd, corner);
  double second = mean_plaquette(comm, path, ddalphaamg, corner);
  if (miss(first) < 0.1 && miss(second) > 0.25) return openqcd;
  if (miss(second) < 0.1 && miss(first) > 0.25) return ddalphaamg;

  const int whole = std::ranges::max(openqcd.array.extents);
  if (whole > corner) {
    first = mean_plaquette(comm, path, openqcd, whole);
    second = mean_plaquette(comm, path, ddalphaamg, whole);
  }
  if (miss(first) <= stored.tolerance && miss(first) <= miss(second) + 1e-12) return openqcd;
  if (miss(second) <= stored.tolerance) return ddalphaamg;
  if (!std::isfinite(first)) refuse(path.string(), ": some links are not finite; the file is damaged");
  refuse(path.string(), std::setprecision(10), ": the stored plaquette is ", stored.value, ", but the links give ",
         first, " in openQCD's order and ", second, " in DDalphaAMG's; the file is damaged, or in neither format");
}

}  // namespace kdslash::io
