// The gauge formats, one source file each. `is_*` looks at the first bytes of a file. `describe_*` reads the header and
// checks the size of the file against it. `*_encoding` says how a file is written.
#pragma once

#include "io/links.hpp"
#include "io/write_file.hpp"

namespace kdslash::io {

// Recognises the format of any gauge file. Collective.
LinkLayout describe_links(MPI_Comm comm, const std::filesystem::path& path);

bool is_nersc(std::string_view start);
LinkLayout describe_nersc(const File& file);
Encoding nersc_encoding(const GaugeField& gauge, const GaugeObservables& observables);

// ILDG and SciDAC.
bool is_lime(std::string_view start);
LinkLayout describe_lime(const File& file);
// Completes a layout that has bare_bytes: the extents decide the precision.
void fit_bare_links(LinkLayout& layout, const Extents& extents);
// Refuses such a layout if other extents of the same volume give a clearly larger plaquette. Collective.
void check_bare_extents(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& layout);
Encoding ildg_encoding(const GaugeField& gauge, const GaugeObservables& observables);

bool is_milc(std::string_view start);
LinkLayout describe_milc(const File& file);

// DDalphaAMG files have the header and size of openQCD files, and are first described as such.
bool is_openqcd(std::string_view start);
LinkLayout describe_openqcd(const File& file);
// The one of the two layouts whose links give the stored plaquette. Collective.
LinkLayout choose_openqcd_order(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& openqcd);

bool is_npy(std::string_view start);

// The axes of a .npy array are [slice, t, z, y, x, inner...], without the first for one slice.
struct ArrayShape {
  int slices = 1;
  std::vector<int> inner;
  int leading = 0;  // the length of one more axis in front. To describe_npy, any but 0 stands for all
};

inline ArrayShape gauge_shape() { return {.inner = {4, 3, 3}}; }

// In C order, a plane is a slice and a record holds the inner axes. In Fortran order, which has SiteOrder::Reversed, a
// record holds the slices, and the planes run over the inner axes with the first fastest.
SiteArray describe_npy(const File& file, const ArrayShape& shape);

// Little-endian complex128 in C order.
Encoding npy_encoding(const Extents& extents, const ArrayShape& shape);

// Over the sites whose coordinates are all below `limit`. Collective.
double mean_plaquette(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& layout, int limit);

// Refuses a file in none of the formats that `expected` names, and says what it is instead.
[[noreturn]] void refuse_foreign(std::string_view start, std::string_view expected);

inline constexpr std::int64_t signature_bytes = 64;

}  // namespace kdslash::io
