// The checksums of gauge files. Each adds up over sites in any order, so ranks sum their own and combine them.
#pragma once

#include <zlib.h>

#include <array>

#include "io/header_text.hpp"
#include "io/numbers.hpp"

namespace kdslash::io {

enum class ChecksumKind : std::uint8_t {
  None,
  Nersc,   // the sum of all 32-bit words
  Scidac,  // the XOR of each site's CRC-32, rotated left by the site's index modulo 29, and modulo 31
  Milc,    // the XOR of all words, each rotated left by its index modulo 29, and modulo 31
};

struct Checksum {
  ChecksumKind kind = ChecksumKind::None;
  std::array<std::uint32_t, 2> words = {};

  // Adds the bytes of the site with this natural index, as they are stored.
  void add(std::int64_t site, std::string_view record, std::endian order) {
    auto sums = words;
    const auto mix = [&](std::uint32_t word, std::uint64_t index) {
      sums[0] ^= std::rotl(word, static_cast<int>(index % 29));
      sums[1] ^= std::rotl(word, static_cast<int>(index % 31));
    };
    const auto word = [&](std::size_t i) { return load<std::uint32_t>(record.data() + 4 * i, order); };
    const std::size_t count = record.size() / 4;
    switch (kind) {
      case ChecksumKind::None:
        break;
      case ChecksumKind::Nersc:
        for (std::size_t i = 0; i < count; ++i) sums[0] += word(i);
        break;
      case ChecksumKind::Scidac:
        mix(static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(record.data()), record.size())), site);
        break;
      case ChecksumKind::Milc:
        for (std::size_t i = 0; i < count; ++i) mix(word(i), site * count + i);
        break;
    }
    words = sums;
  }

  // Collective.
  void combine(MPI_Comm comm) {
    // Summed in 64 bits, because an MPI library's vectorised 32-bit sum need not wrap around.
    std::array<std::uint64_t, 2> wide = {words[0], words[1]};
    watched(MPI_Allreduce, MPI_IN_PLACE, wide.data(), 2, MPI_UINT64_T, kind == ChecksumKind::Nersc ? MPI_SUM : MPI_BXOR,
            comm);
    words = {static_cast<std::uint32_t>(wide[0]), static_cast<std::uint32_t>(wide[1])};
  }

  std::string text() const { return kind == ChecksumKind::Nersc ? hex(words[0]) : hex(words[0]) + " " + hex(words[1]); }

  bool operator==(const Checksum&) const = default;
};

}  // namespace kdslash::io
