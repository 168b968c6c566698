// Dirac operators, ready to apply.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "kdslash/action.hpp"
#include "kdslash/fermion_field.hpp"
#include "kdslash/gauge_field.hpp"

namespace kdslash {

// The reals stored of each link; for ImprovedStaggered, of each long link, which takes one more if it has a phase.
enum class Reconstruct : std::uint8_t { Eighteen = 18, Twelve = 12, Eight = 8 };
// Quarter rounds each of a link's 18 reals to 8 bits, and each of a long link's to 4, in place of any Reconstruct.
enum class LinkPrecision : std::uint8_t { Quarter };
enum class TimeBoundary : std::uint8_t { Periodic, Antiperiodic };

// Times a kernel's launch shapes at its first use and keeps the fastest. The shape never changes a result.
class Tuner {
 public:
  // Keeps its choices in a JSON file, or with an empty path in memory alone. Trouble with the file costs a warning.
  explicit Tuner(const std::filesystem::path& cache = {});

  struct Data;
  Data& data() const;

 private:
  std::shared_ptr<Data> data_;
};

struct OperatorOptions {
  Precision precision = Precision::Double;
  Reconstruct reconstruct = Reconstruct::Eighteen;
  TimeBoundary time_boundary = TimeBoundary::Antiperiodic;
  int rhs = 1;                  // sources applied at once
  bool temporal_gauge = false;  // skip the t links, which a gauge transformation makes unit; results stay the same
  std::optional<Tuner> tuner = std::nullopt;  // without one, launch shapes follow rules of thumb
  // Of the faces, where that is narrower than `precision`; its tolerance and range then hold. A Solver uses it in its
  // iterations alone.
  std::optional<Precision> halo_precision = std::nullopt;
  Sites parity = Sites::Even;  // of the Schur forms: Even or Odd
  // psi(x + L mu) = exp(i pi phase[mu]) psi(x), in t on top of `time_boundary`.
  std::array<double, 4> boundary_phase = {};
  StoutSmearing stout = {};  // of the links, before anything is built from them
  // Where that is narrower than `precision`, which must be Half, or for staggered fermions Half or Double. A Solver
  // uses it in its iterations alone.
  std::optional<LinkPrecision> link_precision = std::nullopt;
};

void list_options(OperatorOptions& o, const auto& option) {
  option("precision", o.precision, "Storage");
  option("reconstruct", o.reconstruct, "Reals stored of a link");
  option("link-precision", o.link_precision, "Links of about 8 bits a real; in a solve, those of the iterations");
  option("rhs", o.rhs, "Sources at once, for the one-flavour 4D operators", 1, max_slices);
  option("halo-precision", o.halo_precision,
         "Of the faces, if narrower than the fields; in a solve, of the iterations");
  option("parity", o.parity, "The sites of the Schur forms");
  option("temporal-gauge", o.temporal_gauge, "Transform to temporal gauge and skip the unit t links");
  option("time-boundary", o.time_boundary, "Of the fermions");
  option("boundary-phase", o.boundary_phase, "Further phases across the x, y, z and t boundaries, in units of pi");
  list_options(o.stout, option);
}

// Seconds spent in each phase of one application, when each waits for the one before.
struct Phases {
  double pack = 0;
  double exchange = 0;
  double interior = 0;
  double exterior = 0;
};

// An operator holds its own packed copy of the links, so later changes to the gauge field reach it only by set_links.
// A handle: copies share their work space, and one thread at a time may use them. Every call is collective.
class Operator {
 public:
  const Lattice& lattice() const;
  const Action& action() const;
  const OperatorOptions& options() const;
  // The bound on max|result - exact| / max|exact| for this precision and compression, on these links.
  double tolerance() const;
  // What carries this rank's faces along each axis: "none", "self", or the name of a Transport. Of two, the slower.
  std::array<std::string_view, 4> transports() const;

  // Takes other parameters of the same action, with the same ls or direction. `gauge` holds the present links. They are
  // read only for a parameter that is built into fat links, or into a clover term that cannot just be rescaled.
  // If either of these two refuses, the operator stays as it was.
  void set_parameters(const GaugeField& gauge, const Action& action);
  void set_links(const GaugeField& gauge);

  // A field of zeros that suits this operator.
  FermionField make_field(Sites sites = Sites::All) const;

  // Queues out = form(in) on the sites that `out` holds. `in` must hold the sites that these depend on, and share none
  // with `out`. The Schur forms read and write the sites of options().parity, which `out` must hold; any others of it
  // become zero.
  void apply(FermionField& out, const FermionField& in, Form form, Dagger dagger = Dagger::No) const;

  // With temporal_gauge, apply is to_frame, apply_in_frame and from_frame, and a loop can keep the first and last
  // outside. Without it, those two do nothing.
  void to_frame(FermionField& field) const;
  void apply_in_frame(FermionField& out, const FermionField& in, Form form, Dagger dagger = Dagger::No) const;
  void from_frame(FermionField& field) const;

  // One apply_in_frame without overlap, timed on this rank.
  Phases time_phases(FermionField& out, const FermionField& in, Form form, Dagger dagger = Dagger::No) const;
  // The seconds that this rank's interior passes take for so many, without waiting for any other. It spoils `out`.
  double time_interior(FermionField& out, const FermionField& in, Form form, Dagger dagger, int calls) const;

  class Impl;
  explicit Operator(std::shared_ptr<Impl> impl);
  Impl& impl() const;

 private:
  std::shared_ptr<Impl> impl_;
};

// Refuses parameters that are not finite, and compression or temporal gauge on links that cannot take it. A singular
// site term is refused by the first application that needs its inverse.
Operator make_operator(const GaugeField& gauge, const Action& action, const OperatorOptions& options = {});

// Throws what an operator would throw if the lattice's transport cannot work. Collective.
void check_transport(const Lattice& lattice);

// The bound on max|result - exact| / max|exact| on SU(3) links.
double tolerance(Precision precision, Reconstruct reconstruct);

}  // namespace kdslash
