// The one kind of pass that every operator is made of: out = S1(D in) + S2(x), on one parity.
#pragma once

#include <memory>

#include "halo/exchange.hpp"
#include "lattice/faces.hpp"
#include "lattice/site_order.hpp"
#include "operators/clover_field.hpp"
#include "operators/links.hpp"

namespace kdslash {

// Kernels differ in their stencil and in the most general site term that they can apply. The first four have the
// Wilson stencil.
enum class Family : std::uint8_t { Twist, Clover, Doublet, Fifth, Staggered, Covdev };

inline std::string_view name(Family family) {
  constexpr std::array names = {"wilson", "clover", "doublet", "fifth", "staggered", "covdev"};
  return names.at(static_cast<std::size_t>(family));
}

enum class Inversion : std::uint8_t { None, Solve, SolveSquared, Stored };

// One step of a cyclic recurrence along the fifth direction, from state z and input y:
// out = direct y + emit z, then z = carry z + absorb y.
template <class T>
struct alignas(Pack) FifthStep {
  T carry, absorb, direct, emit;
};

// Any product of B, M5 or its inverse, and numbers that depend on s, as one recurrence for each chirality.
struct FifthSystem {
  // In the kernels' real type, with half the true outputs: a FifthStep for each [chirality, step], then a closing for
  // each [chirality, s]. A lap that starts from z = 0 leaves the cycle open, and that much of its last state closes it.
  Storage table;
  int rising = 0;        // the chirality whose steps run towards larger s
  bool carries = false;  // whether any carry is not zero
};

// Either `fifth`, or inversion(identity + i twist gamma5 tau3 + flavour tau1 + clover C), where the inversion is that
// of C or of C² + shift.
struct SiteTerm {
  double identity = 1;
  double twist = 0;
  double flavour = 0;
  double clover = 0;
  Inversion inversion = Inversion::None;
  double shift = 0;
  std::shared_ptr<const FifthSystem> fifth = nullptr;

  bool needs_clover() const { return clover != 0 || inversion != Inversion::None; }
  bool is_number() const { return twist == 0 && flavour == 0 && !needs_clover() && !fifth; }
};

// Fields are the storage of one parity. `x` may be null; `out` is neither of the others, except in exterior passes.
struct Pass {
  void* out;
  void* in;
  void* x;
  int parity;  // of out and x
  const SiteTerm& first;
  const SiteTerm& second;  // has no inversion and no carries
  bool reversed;           // D† in place of D
  bool backwards = false;  // visits the sites last to first
};

// What the passes of one operator share.
struct PassContext {
  Lattice lattice;
  Layout layout;
  Faces faces;
  int face_lanes;  // the layout's where `faces` are those of a cell, whose sites stand for groups; else 1
  int slices;
  double time_sign;  // of a hop across the global time edge
  int covdev_leg = 0;
  PackedLinks links = {};
  PackedLinks long_links = {};
  CloverField clover = {};
  std::unique_ptr<Exchange> exchange = nullptr;  // null without partitions

  // The factor of a hop that leaves the rank along a leg.
  double edge_sign(int leg) const {
    const int beyond = lattice.origin()[3] + (sense_of(leg) > 0 ? lattice.local()[3] : 0);
    return axis_of(leg) == 3 && beyond % lattice.global()[3] == 0 ? time_sign : 1;
  }
};

// A launch's choices, none of which changes a result.
struct LaunchShape {
  int groups_per_team;  // each with all its slices
  Blocking blocking;

  bool operator==(const LaunchShape&) const = default;
};

// The kernels of one family, which all queue on the default instance unless given another.
template <Family family, Precision precision>
struct PassKernels {
  static void pack(const PassContext& context, const Pass& pass, const Space& space);
  // The most groups that a team of the interior pass can take.
  static int max_groups(const PassContext& context);
  // The pass without the legs that leave the rank along a partitioned axis.
  static void interior(const PassContext& context, const Pass& pass, const LaunchShape& shape);
  // The pass with only those legs, on the sites that have one. Site terms are linear, so with x = out and S2 = 1 it
  // completes the interior pass.
  static void exterior(const PassContext& context, const Pass& pass);
  // The pass without D and x.
  static void on_site(const PassContext& context, const Pass& pass);
};

}  // namespace kdslash
