// The two lines of text with which a saved set-up begins. Nothing here is collective, and no Error names the file.
#pragma once

#include "io/file.hpp"
#include "saved/vector_file.hpp"

namespace kdslash {

// Its length does not depend on the checksums.
std::string header_text(const SetupHeader& header);
// That of a file, once its version and its own checksum are found good.
std::string header_text_of(const io::File& file);
SetupHeader parse_header_text(const std::string& text);

// In floating point, because the extents of a header may have any product.
inline double vector_bytes(const Extents& lattice, FieldShape shape) {
  return 4.0 * shape.slices * shape.spins * shape.colours * lattice[0] * lattice[1] * lattice[2] * lattice[3];
}

}  // namespace kdslash
