// The file of a saved set-up: vectors on one parity, in single precision. docs/files.md has the format.
// Every call is collective.
#pragma once

#include <filesystem>

#include "kdslash/fermion_field.hpp"

namespace kdslash {

enum class SetupKind : std::uint8_t { Modes, Multigrid };

// What a file says of its vectors.
struct SetupHeader {
  SetupKind kind = SetupKind::Modes;
  Extents lattice = {};
  FieldShape shape = {};
  Sites parity = Sites::Even;
  std::vector<double> eigenvalues = {}, residuals = {};  // of modes
  std::vector<std::uint64_t> checksums = {};             // one for each vector
  std::int64_t offset = 0;                               // of the first

  int count() const { return static_cast<int>(checksums.size()); }
};

// Empty for a .npy array. Refuses any other file, and one that is damaged, truncated or of a later version.
std::optional<SetupHeader> read_setup_header(MPI_Comm comm, const std::filesystem::path& path);
// Fills single fields that suit the header with its first vectors. Refuses damaged ones.
void read_setup_vectors(std::span<FermionField> vectors, const SetupHeader& header, const std::filesystem::path& path);
// Of the header it takes the kind, the eigenvalues and the residuals. On failure an existing file stays as it was.
void write_setup(std::span<const FermionField> vectors, SetupHeader header, const std::filesystem::path& path);
// Throws now if so many vectors, each with the numbers of `shape` on half of a lattice, cannot be written there.
void check_room_for_setup(MPI_Comm comm, const std::filesystem::path& path, const Extents& lattice, FieldShape shape,
                          int count);

}  // namespace kdslash
