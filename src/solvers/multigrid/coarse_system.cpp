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

  KDSLASH_INLINE void store(int task, int triple, int source, const Triple& product) const {
    const Point p = point(task);
    const int record = triple * sources + source;
    Triple sum = times(factor, product);
    const Complex<float> of_x = triple < upper_triples ? of_upper_x : of_lower_x;
    if (of_x.re != 0 || of_x.im != 0) add(sum, of_x, x.at(p).load(record));
    out.at(p).store(record, sum);
  }
};

Target target_of(const FermionField& out, float factor, const FermionField* x, const CoarseOperator::Shift& of_x) {
  return {Layout(out.lattice(), 1, 2),
          static_cast<int>(out.sites()),
          out.shape().slices,
          out.shape().colours / 3,
          CoarseSites(out),
          CoarseSites(x != nullptr ? *x : out),
          factor,
          to_kernel<float>(x != nullptr ? of_x[0] : 0),
          to_kernel<float>(x != nullptr ? of_x[1] : 0)};
}

// The coarse dslash. A task's parts are its eight legs: in the interior pass those that stay on the rank, and in the
// exterior pass the others. X⁻¹ is linear, so each pass can apply it to its own sum. A site term alone is a pass with
// one part that stays where it is.
struct CoarsePass : Target {
  enum class Kind : std::uint8_t { OnSite, Interior, Exterior };
  Kind kind;
  CoarseSites in;
  Faces faces;
  Patches then;
  bool goes_on = false;
  Array<Pack*, 8> ghosts = {};

  KDSLASH_INLINE std::int64_t then_patch(int task) const { return site(task); }
  KDSLASH_INLINE bool wanted(int task) const { return kind != Kind::Exterior || faces.faces_with(point(task)) != 0; }
  KDSLASH_INLINE std::int64_t patch(int task, int leg) const {
    return kind == Kind::OnSite ? site(task) : 8 * site(task) + leg;
  }

  KDSLASH_INLINE Operand operand(int task, int leg) const {
    const Point p = point(task);
    if (kind == Kind::OnSite) return in.at(p);
    const int axis = axis_of(leg), step = sense_of(leg);
    if (faces.leaves(p, axis, step) != (kind == Kind::Exterior)) return {};
    if (kind == Kind::Exterior)
      return {Triples({ghosts[leg]}), faces.index(p, axis, step) * 2 * upper_triples * sources};
    return in.at(p.with(axis, (p[axis] + step + order.cell[axis]) % order.cell[axis]));
  }
};

// Packs one parity of `in` on all faces, as [site, record].
void pack_faces(const Space& space, const Exchange& exchange, const Faces& faces, const FermionField& in, int parity) {
  const CoarseSites sites(in);
  const int records = in.data().stored_slices();
  Array<Pack*, 8> outgoing = {};
  std::int64_t longest = 0;
  for (int face = 0; face < 8; ++face) {
    outgoing[face] = exchange.outgoing(face);
    longest = std::max(longest, std::int64_t{faces.sites(axis_of(face))} * records);
  }
  Kokkos::parallel_for(
      "kdslash::multigrid::pack", lightweight(Range(space, 0, 8 * longest)), KOKKOS_LAMBDA(std::int64_t item) {
        const int face = static_cast<int>(item / longest);
        const int i = static_cast<int>(item % longest);
        if (i / records >= faces.sites(axis_of(face))) return;
        Triples({outgoing[face]}).store<1>(i, sites.at(faces.source(face, i / records, parity)).load(i % records));
      });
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
  if (faces_.boundary_sites() > 0) exchange_ = std::make_unique<Exchange>(lattice(), bytes);
}

void CoarseSystem::on_site(const FermionField& out, const Patches& patches, const FermionField& in,
                           const Sum& sum) const {
  const CoarsePass pass = {target_of(out, sum.factor, sum.x, sum.of_x), CoarsePass::Kind::OnSite, CoarseSites(in),
                           faces_, patches};
  multiply_patches("kdslash::multigrid::coarse_site", patches, pass, pass.order.groups, 1, sources());
}

void CoarseSystem::hop(const FermionField& out, const FermionField& in, const Sum& sum) const {
  CoarsePass pass = {target_of(out, sum.factor, sum.x, sum.of_x),
                     CoarsePass::Kind::Interior,
                     CoarseSites(in),
                     faces_,
                     matrices_.inverse(),
                     sum.inverts};
  if (exchange_) {
    pack_faces(exchange_->start(false), *exchange_, faces_, in, 1 - pass.parity);
    exchange_->send();
  }
  multiply_patches("kdslash::multigrid::coarse_interior", matrices_.legs(), pass, pass.order.groups, 8, sources());
  if (!exchange_) return;
  exchange_->finish();
  static_cast<Target&>(pass) = target_of(out, sum.factor, &out, {1, 1});
  pass.kind = CoarsePass::Kind::Exterior;
  for (int face = 0; face < 8; ++face) pass.ghosts[face] = exchange_->ghost(face);
  multiply_patches("kdslash::multigrid::coarse_exterior", matrices_.legs(), pass, pass.order.groups, 8, sources());
}

void CoarseSystem::apply(FermionField& out, const FermionField& in, Dagger dagger) const {
  if (dagger == Dagger::Yes) throw Error("a coarse system has no adjoint");
  add_hops(out, 1, in, 1, in);
}

void CoarseSystem::add_hops(FermionField& out, double a, const FermionField& in, double b,
                            const FermionField& x) const {
  if (exchange_) exchange_->rewind();
  hop(odd_, in, {.inverts = true});
  hop(out, odd_, {.inverts = true, .factor = static_cast<float>(-a), .x = &x, .of_x = {b, b}});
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
