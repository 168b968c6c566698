// What an operator allows and needs. Nothing here allocates or is collective, so it can plan for another job.
#pragma once

#include "kdslash/operator.hpp"

namespace kdslash {

// A Lattice without its communicator.
struct Geometry {
  Extents global = {};
  Extents grid = {1, 1, 1, 1};
  std::array<bool, 4> partition = {};  // as in LatticeOptions

  Extents local() const { return {global[0] / grid[0], global[1] / grid[1], global[2] / grid[2], global[3] / grid[3]}; }
  bool partitioned(int axis) const { return grid.at(axis) > 1 || partition.at(axis); }
  bool operator==(const Geometry&) const = default;
};

Geometry geometry_of(const Lattice& lattice);
// The least extent that a rank may have.
int min_extent(const Action& action);
bool takes_temporal_gauge(const Action& action);

// These throw what make_operator and apply, or stout_smeared, would throw on any links.
void check_geometry(const Geometry& geometry, const Action& action);
void check_operator(const Action& action, Form form, const OperatorOptions& options = {});
void check_stout(const StoutSmearing& smearing);

struct HaloTraffic {
  std::array<std::int64_t, 4> face_bytes = {};  // that a rank sends to one neighbour along each axis in an exchange
  int exchanges = 0;  // in one application, where Form::Hop fills one parity; none if no face travels
};

HaloTraffic halo_traffic(const Geometry& geometry, const Action& action, Form form,
                         const OperatorOptions& options = {});

// The width of the vectors in which a CPU works on such fields; 0 on a GPU or without SIMD. Vectors of 16 floats are
// full only if one of a rank's extents is a multiple of 4.
int vector_bytes_used(const Geometry& geometry, Precision precision);

// Upper estimates of a rank's bytes.

// Gauge fields, with the work space that a partitioned lattice needs to read, measure or pack one.
double gauge_memory(const Geometry& geometry, int fields = 1);
double field_memory(const Geometry& geometry, FieldShape shape, Precision precision, Sites sites = Sites::All);
// What an operator adds to the gauge field and the fields passed to it.
double operator_memory(const Geometry& geometry, const Action& action, Form form, const OperatorOptions& options = {});

}  // namespace kdslash
