#include "multigrid/coarse_system.hpp"

#include "multigrid/levels.hpp"
#include "multigrid/patch_product.hpp"

namespace kdslash {
namespace {

// Where a task's result goes. The tasks are the sites of one parity.
struct Target {
  Layout order;  // with one lane, so that it numbers the sites
  int parity;
  int sources;
  int upper_triples;  // those of the first chirality
  CoarseSites out, x;
  float factor;
  Complex<float> of_upper_x, of_lower_x;

  KDSLASH_INLINE Point point(int task) const { return order.point(task, 0, parity); }
  KDSLASH_INLINE std::int64_t site(int task) const { return natural_index(point(task), order.cell); }
};

Target target_of(const FermionField& out, float factor, const FermionField* x, const CoarseOperator::Shift& of_x) {
  return {Layout(geometry_of(out.lattice()), 1),
          static_cast<int>(out.sites()),
          out.shape().slices,
          out.shape().colours / 3,
          CoarseSites(out),
          CoarseSites(x != nullptr ? *x : out),
          factor,
          to_kernel<float>(x != nullptr ? of_x[0] : 0),
          to_kernel<float>(x != nullptr ? of_x[1] : 0)};
}

// Packs one parity of a field on all faces, as [site, record].
struct CoarsePacker {
  CoarseSites field;
  FacePointers outgoing;
  Faces faces;
  int parity;
  int records;  // of a site

  int items() const { return faces.all_sites() * records; }

  KDSLASH_INLINE void operator()(std::int64_t item) const {
    const int record = static_cast<int>(item) % records;
    int index = static_cast<int>(item) / records;
    const int face = faces.take_face(index);
    on_face(outgoing[face], index).store(record, field.at(faces.source(face, index, parity)).load(record));
  }

  KDSLASH_INLINE Operand on_face(Pack* face, int index) const { return {Triples({face}), index * records}; }
};

// The coarse dslash. A task's parts are its eight legs, which end at a neighbour or a ghost. A site term alone is a
// pass with one part that stays where it is.
struct CoarsePass : Target {
  bool hops;
  CoarsePacker in;
  Patches then;
  bool goes_on = false;
  HaloWork halo = {};

  KDSLASH_INLINE std::int64_t then_patch(int task) const { return site(task); }
  KDSLASH_INLINE std::int64_t patch(int task, int leg) const { return hops ? 8 * site(task) + leg : site(task); }

  KDSLASH_INLINE bool is_exterior(int task) const { return in.faces.faces_with(point(task)) != 0; }
  KDSLASH_INLINE bool wanted(int task) const {
    return halo.part == Part::Whole || (halo.part == Part::Exterior) == is_exterior(task);
  }

  KDSLASH_INLINE Operand operand(int task, int leg) const {
    const Point p = point(task);
    if (!hops) return in.field.at(p);
    const int axis = axis_of(leg), step = sense_of(leg);
    if (!in.faces.leaves(p, axis, step))
      return in.field.at(p.with(axis, (p[axis] + step + order.cell[axis]) % order.cell[axis]));
    return in.on_face(halo.ghosts[leg], in.faces.index(p, axis, step));
  }

  KDSLASH_INLINE void store(int task, int triple, int source, const Triple& product) const {
    const Point p = point(task);
    const int record = triple * sources + source;
    Triple sum = times(factor, product);
    const Complex<float> of_x = triple < upper_triples ? of_upper_x : of_lower_x;
    if (of_x.re != 0 || of_x.im != 0) add(sum, of_x, x.at(p).load(record));
    out.at(p).store(record, sum);
    for (unsigned left = halo.chain.packs_result ? in.faces.faces_with(p) : 0; left != 0; left &= left - 1)
      in.on_face(halo.of_result[lowest_bit(left)], in.faces.index_in(lowest_bit(left), p)).store(record, sum);
  }
};

CoarsePacker packer_of(const FermionField& in, const Faces& faces, const FermionField& out) {
  return {CoarseSites(in), {}, faces, 1 - static_cast<int>(out.sites()), in.data().stored_slices()};
}

std::array<bool, 4> partitioned_axes(const Lattice& lattice) {
  return {lattice.partitioned(0), lattice.partitioned(1), lattice.partitioned(2), lattice.partitioned(3)};
}

}  // namespace

CoarseSystem::CoarseSystem(const CoarseOperator& matrices, int sources)
    : matrices_(matrices),
      shape_{.spins = 2, .slices = sources, .colours = matrices.components() / 2},
      faces_(to_point(lattice().local()), partitioned_axes(lattice()), 1),
      even_(CoarseSystem::make_field()),
      odd_(lattice(), shape_, Precision::Single, Sites::Odd) {
  std::array<std::int64_t, 4> bytes = {};
  for (int axis = 0; axis < 4; ++axis)
    bytes.at(axis) = Triples::Store::bytes(std::int64_t{faces_.sites(axis)} * even_.data().stored_slices());
  if (faces_.all_sites() > 0) exchange_ = std::make_unique<Exchange>(lattice(), bytes);
}

void CoarseSystem::on_site(const FermionField& out, const Patches& patches, const FermionField& in,
                           const Sum& sum) const {
  const CoarsePass pass = {target_of(out, sum.factor, sum.x, sum.of_x), false, packer_of(in, faces_, out), patches};
  multiply_patches("kdslash::multigrid::coarse_site", patches, pass, pass.order.groups, 1, sources());
}

void CoarseSystem::hop(const FermionField& out, const FermionField& in, const Sum& sum, Chain chain) const {
  CoarsePass pass = {target_of(out, sum.factor, sum.x, sum.of_x), true, packer_of(in, faces_, out), matrices_.inverse(),
                     sum.inverts};
  const auto pack = [&](const Space& space, const FacePointers& faces) {
    pass.in.outgoing = faces;
    Kokkos::parallel_for("kdslash::multigrid::pack", lightweight(Range(space, 0, pass.in.items())), pass.in);
  };
  const auto compute = [&](const HaloWork& work) {
    pass.halo = work;
    pass.in.outgoing = work.of_input;
    pass.halo.handshake.items = chain.input_is_packed ? 0 : pass.in.items();
    multiply_patches("kdslash::multigrid::coarse_hop", matrices_.legs(), pass, pass.order.groups, 8, sources());
  };
  if (!exchange_) return compute({});
  const int items = pass.order.groups * pass.in.records;
  run_split_hop(*exchange_, items, chain, lattice().options().overlap, nullptr, pack, compute);
}

void CoarseSystem::apply(FermionField& out, const FermionField& in, Dagger dagger) const {
  if (dagger == Dagger::Yes) throw Error("a coarse system has no adjoint");
  add_hops(out, 1, in, 1, in);
}

void CoarseSystem::add_hops(FermionField& out, double a, const FermionField& in, double b,
                            const FermionField& x) const {
  if (exchange_) exchange_->rewind();
  hop(odd_, in, {.inverts = true}, {.packs_result = true});
  hop(out, odd_, {.inverts = true, .factor = static_cast<float>(-a), .x = &x, .of_x = {b, b}},
      {.input_is_packed = true});
}

double CoarseSystem::bytes() const { return coarse_cost(lattice().global(), shape_.colours, sources()).bytes; }

double CoarseSystem::flops() const { return coarse_cost(lattice().global(), shape_.colours, 1).flops; }

void CoarseSystem::unweight(FermionField& out, const FermionField& in, Dagger /*dagger*/) const {
  on_site(out, matrices_.site(), in, {.x = &in, .of_x = matrices_.shift()});
}

void CoarseSystem::apply_whole(FermionField& out, const FermionField& in) const {
  for (const Sites parity : {Sites::Even, Sites::Odd}) {
    FermionField half = out.part(parity);
    unweight(half, in, Dagger::No);
    hop(half, in, {.x = &half});
  }
}

void CoarseSystem::apply_hops(FermionField& out, const FermionField& in) const {
  for (const Sites parity : {Sites::Even, Sites::Odd}) hop(out.part(parity), in, {.factor = -1});
}

void CoarseSystem::complete(FermionField& x, FermionField& /*scratch*/) const {
  hop(x.part(Sites::Odd), x, {.inverts = true, .factor = -1});
}

void CoarseSystem::prepare(FermionField& source, const FermionField& b) const {
  on_site(odd_, matrices_.inverse(), b, {});
  on_site(even_, matrices_.inverse(), b, {});
  hop(source, odd_, {.inverts = true, .factor = -1, .x = &even_});
}

void CoarseSystem::reconstruct(FermionField& x, const FermionField& b) const {
  on_site(odd_, matrices_.inverse(), b, {});
  hop(x.part(Sites::Odd), x, {.inverts = true, .factor = -1, .x = &odd_});
}

}  // namespace kdslash
