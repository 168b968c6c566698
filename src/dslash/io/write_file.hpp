// The steps by which all ranks write a file of links or fermions.
#pragma once

#include "io/checksum.hpp"
#include "io/file.hpp"
#include "kdslash/io.hpp"

namespace kdslash::io {

// Every rank calls `write` on a temporary file. Then all call `conclude`, and rank 0 writes each text that it returns
// at its offset. Only then does the file take the place of `path`. Collective.
using Texts = std::vector<std::pair<std::int64_t, std::string>>;
void write_together(MPI_Comm comm, const std::filesystem::path& path, const std::function<void(const File&)>& write,
                    const std::function<Texts()>& conclude);

// The bytes around the values. Their lengths do not depend on the checksum, so the values can be written before it is
// known.
struct Frame {
  std::string before;
  std::string after;
};

// What differs between the formats that are written. All hold doubles, with the sites in natural order.
struct Encoding {
  std::endian order;
  ChecksumKind checksum;
  std::function<Frame(const Checksum&)> frame;
};

// The links, or one slice of a fermion field. `read` copies consecutive local sites to the host.
struct Plane {
  const Lattice& lattice;
  std::function<void(std::int64_t first_site, std::span<Complex> values)> read;
};

// Every rank writes its sites of one plane after another, and then rank 0 the frame. Collective.
void write_file(const std::filesystem::path& path, const Encoding& encoding, const std::vector<Plane>& planes,
                int numbers_per_site, const Progress& progress = nullptr);

}  // namespace kdslash::io
