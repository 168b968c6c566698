// The one kind of pass that every operator is made of: out = S1(D in) + S2(x), on one parity.
#pragma once

#include "fields/epilogue.hpp"
#include "halo/split_hop.hpp"
#include "lattice/faces.hpp"
#include "lattice/neighbours.hpp"
#include "operators/actions/description.hpp"
#include "operators/setup/clover_field.hpp"
#include "operators/setup/links.hpp"
#include "tuning/launch_shape.hpp"

namespace kdslash {

// A FifthSystem on the device, in the kernels' real or complex type.
template <class T>
struct FifthTable {
  View<FifthStep<T>*> steps;
  View<T*> closings;  // padded to whole packs
};

struct PassTerm : SiteTerm {
  std::variant<FifthTable<float>, FifthTable<double>, FifthTable<Complex<float>>, FifthTable<Complex<double>>> table =
      {};  // with `fifth`
};

enum class Traversal : std::uint8_t { Ascending, Descending };

// `x` may be empty; `out` is neither of the others.
struct Pass {
  FermionSpan out;
  FermionSpan in = {};
  FermionSpan x = {};
  int parity;  // of out and x
  const PassTerm& first;
  const PassTerm& second;                      // has no inversion, and carries only if `first` is a number
  bool hops = true;                            // else it is out = S1(in)
  Dagger dagger = Dagger::No;                  // of D
  Traversal traversal = Traversal::Ascending;  // of the sites
  const Epilogue* epilogue = nullptr;
  // For SolveTwiceTerm, which needs an epilogue: a further term of the result, and where that goes.
  const PassTerm* also = nullptr;
  FermionSpan also_out = {};
  HaloWork halo = {};  // which the runner sets
};

// What the passes of one operator share.
struct PassContext {
  Lattice lattice;
  Layout layout;
  Faces faces;  // of a cell
  int slices;
  int batch;  // of them that one thread of a hop takes
  int site_items = (slices + batch - 1) / batch;
  std::array<std::complex<double>, 4> boundary;  // the factors of a forward hop across the global edges
  Stencil stencil;
  std::string interior_label = {}, exterior_label = {}, on_site_label = {};  // for tools
  std::optional<Neighbours> neighbours = {};                                 // on a host
  PackedLinks links = {};
  PackedLinks long_links = {};
  CloverField clover = {};
  std::unique_ptr<Exchange> exchange = nullptr;  // null without partitions

  double weight(int axis) const { return axis < 3 ? stencil.anisotropy : 1; }

  // The further factor of a hop that leaves the rank along a leg.
  std::complex<double> edge_factor(int leg) const {
    const int axis = axis_of(leg);
    const int beyond = lattice.origin().at(axis) + (sense_of(leg) > 0 ? lattice.local().at(axis) : 0);
    if (beyond % lattice.global().at(axis) != 0) return 1;
    return sense_of(leg) > 0 ? boundary.at(axis) : std::conj(boundary.at(axis));
  }

  bool flips_sign(int leg) const { return edge_factor(leg) == -1.0; }

  // Whether a leg has a factor that is not real.
  bool phased() const {
    return long_links.phased || std::ranges::any_of(boundary, [](const auto& factor) { return factor.imag() != 0; });
  }
};

// The kernels of one family, which all queue on the default instance unless given another.
struct Kernels {
  virtual ~Kernels() = default;
  // The faces of the input.
  virtual void pack(const PassContext& context, const Pass& pass, const Space& space) const = 0;
  // The most groups that a team of a hop can take.
  virtual int max_groups(const PassContext& context) const = 0;
  // The pass on the sites of its part.
  virtual void hop(const PassContext& context, const Pass& pass, const LaunchShape& shape) const = 0;
  // The pass without D and x.
  virtual void on_site(const PassContext& context, const Pass& pass) const = 0;
};

template <Family family, Precision precision>
const Kernels& family_kernels();
// Those that this build has. CMake writes its source, and the small ones that instantiate the template.
const Kernels& built_kernels(Family family, Precision precision);

}  // namespace kdslash
