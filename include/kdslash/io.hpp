// Gauge files and .npy arrays. Every call is collective, and no rank holds more than its own part and a small buffer.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "kdslash/fermion_field.hpp"
#include "kdslash/gauge_field.hpp"

namespace kdslash {

enum class GaugeFormat : std::uint8_t { Nersc, Ildg, Scidac, Milc, OpenQcd, DdAlphaAmg, Npy };

std::string_view name(GaugeFormat format);

// Called now and then with the fraction done.
using Progress = std::function<void(double fraction)>;

struct ReadOptions {
  Extents tile = {1, 1, 1, 1};  // the lattice repeats the file's field this often along each axis
  Progress progress = nullptr;
  // MILC's phases and a declared antiperiodic sign are taken out, and the field is then declared Bare.
  StoredPhases stored_phases = StoredPhases::None;
  // 3 for long links, else 1. It is needed only to take the sign out of links whose determinants do not show it.
  std::optional<int> link_length = std::nullopt;
};

void list_options(ReadOptions& o, const auto& option) {
  option("tile", o.tile, "Repeat the links of a file this often along each axis", 1, max_extent);
  option("stored-phases", o.stored_phases, "The signs that a file's links hold; none declares nothing");
}

struct GaugeFile {
  GaugeField gauge;
  GaugeFormat format;
  bool has_checksum;  // a checksum that disagrees is refused
  GaugeObservables observables;
  std::string checksum = {};                          // in hexadecimal; empty without one
  StoredPhases signs_taken_out = StoredPhases::None;  // on reading: None, Antiperiodic or Milc
};

// The extents of the field in a file, or none if the file does not record them.
std::optional<Extents> gauge_file_extents(MPI_Comm comm, const std::filesystem::path& path);

// Recognises the format by content, and checks the size, the checksum and the stored plaquette.
GaugeFile read_gauge_file(const Lattice& lattice, const std::filesystem::path& path, const ReadOptions& options = {});
GaugeField read_gauge(const Lattice& lattice, const std::filesystem::path& path, const ReadOptions& options = {});

// Writes Nersc, Ildg or Npy in double precision. On failure an existing file stays as it was. Every writer refuses a
// name whose extension promises another format.
void write_gauge(const GaugeField& gauge, const std::filesystem::path& path, GaugeFormat format,
                 const Progress& progress = nullptr);

// A run of the heat bath whose links go to files.
struct Ensemble {
  std::filesystem::path out = {};  // for the last links; without one, nothing is written
  GaugeFormat format = GaugeFormat::Ildg;
  int save_every = 0;  // keeps the links of every so many updates too, as NAME.000100.EXTENSION
};

void list_options(Ensemble& o, const auto& option) {
  option("save-every", o.save_every, "Also keep a numbered file after every so many updates; 0 for none", 0);
}

// What a call of generate_ensemble has done so far.
struct ChainRun {
  ChainRecord reached;
  std::vector<double> plaquettes = {};  // after each of its updates, the last of which is `reached.update`
  double update_seconds = 0;            // of all of them
};

struct ChainCallbacks {
  std::function<void(const ChainRun&)> updated = nullptr;
  std::function<void(const ChainRun&)> saving = nullptr;  // before the last links so far are written
};

// As generate, but no more than a few seconds of work can be lost. The space of `out` is reserved first. The last whole
// update is written there now and then, and before a signal such as SIGTERM or an exception of `updated` ends the run.
// The same call then finishes it, and one of another chain is refused.
ChainRun generate_ensemble(GaugeField& gauge, const HeatBath& chain, std::uint64_t seed, const Ensemble& files,
                           const ChainCallbacks& callbacks = {});

// Fermion arrays are [slice, t, z, y, x, spin, colour], without the slice axis for one slice and without the spin axis
// for one spin. Input is complex64 or complex128 in either byte order, in C or Fortran order; output is complex128.

// The lattice extents of an array that must have this shape of field.
Extents fermion_file_extents(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape);
// Refuses a value that is not finite, and an array whose largest value the field's precision cannot hold.
void read_fermion(FermionField& field, const std::filesystem::path& path);
// On failure an existing file stays as it was.
void write_fermion(const FermionField& field, const std::filesystem::path& path);
// Fields of one shape, as an array with one more axis in front.
void write_fermions(std::span<const FermionField> fields, const std::filesystem::path& path);
// How many fields such an array has, and the first of them. It must be in C order.
int fermion_file_count(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape);
void read_fermions(std::span<FermionField> fields, const std::filesystem::path& path);

}  // namespace kdslash
