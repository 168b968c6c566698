// The global lattice and its division over MPI ranks. Axes 0 to 3 are x, y, z, t.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kdslash/options.hpp"

namespace kdslash {

using Extents = std::array<int, 4>;
using Coordinates = std::array<int, 4>;

inline constexpr int max_extent = 1 << 15;  // keeps every volume within 64 bits

// How faces travel. Auto takes Peer within a node, and beyond it whichever of Nccl, Device and Host is fastest in a
// short trial. It needs none where a rank is its own neighbour. An operator refuses any other choice that cannot work.
enum class Transport : std::uint8_t {
  Auto,
  Host,    // MPI, through pinned memory
  Device,  // MPI, on device buffers
  Peer,    // straight into the memory of a neighbour on the same node; other neighbours as under Auto
  Nccl,
};

std::string_view name(Transport transport);

struct LatticeOptions {
  std::optional<Extents> grid = std::nullopt;  // ranks along each axis; by default, the grid of least surface
  std::array<bool, 4> partition = {};          // axes that take the halo path even with one rank along them
  Transport transport = Transport::Auto;
  bool overlap = true;  // exchange faces while the interior is computed
  // Each rank's position in `grid`, which must then be given. By default ranks fill it with x fastest and t slowest.
  std::vector<Coordinates> places = {};
};

void list_options(LatticeOptions& o, const auto& option) {
  option("grid", o.grid, "Ranks along each axis; by default the grid of least surface", 1, max_extent);
  option("partition", o.partition, "Letters of xyzt: take the halo path there even with one rank");
  option("transport", o.transport, "How faces travel");
  option("overlap", o.overlap, "Exchange faces while the interior is computed");
}

// `options` with the grid and places of a Cartesian communicator. Its dimension d becomes axis `axes[d]`, and it may
// have fewer than four.
LatticeOptions placed_as(MPI_Comm cartesian, const std::array<int, 4>& axes = {0, 1, 2, 3},
                         LatticeOptions options = {});

// A handle: copies share one communicator, and the transports that it chooses at its first exchange. It allocates
// nothing that grows with the volume.
class Lattice {
 public:
  // Collective. Every rank's extents must be even and at least 2.
  Lattice(MPI_Comm comm, const Extents& global, const LatticeOptions& options = {});

  // A private duplicate of the communicator given, with the same ranks.
  MPI_Comm comm() const;
  int rank() const { return rank_; }
  int ranks() const { return grid_[0] * grid_[1] * grid_[2] * grid_[3]; }

  const Extents& global() const { return global_; }
  const Extents& local() const { return local_; }
  const Extents& grid() const { return grid_; }
  // The global coordinates of this rank's first site.
  const Coordinates& origin() const { return origin_; }
  std::int64_t global_volume() const;
  std::int64_t local_volume() const;

  // The rank `step` places along an axis, periodically.
  int neighbour(int axis, int step) const;
  // Whether hops along an axis take the halo path.
  bool partitioned(int axis) const;
  const LatticeOptions& options() const { return options_; }

  // Local sites are numbered in natural order: x fastest, t slowest.
  Coordinates global_coordinates(std::int64_t local_site) const;
  // Empty if another rank holds the site. Coordinates must lie inside the global lattice.
  std::optional<std::int64_t> local_site(const Coordinates& global) const;

  // Other extents on the same ranks, with this one's communicator and transports. Not collective.
  Lattice resized(const Extents& global) const;

  struct Routes;
  Routes& routes() const { return *routes_; }

 private:
  void place(const Extents& global);

  std::shared_ptr<MPI_Comm> comm_;
  std::shared_ptr<Routes> routes_;
  int rank_ = 0;
  Extents global_ = {};
  Extents grid_ = {};
  Extents local_ = {};
  Coordinates origin_ = {};
  LatticeOptions options_;
  std::vector<int> ranks_at_;  // by natural index in the grid; empty without `places`
};

std::int64_t volume(const Extents& extents);

// As in "32x32x32x64".
std::string to_string(const Extents& extents);

}  // namespace kdslash
