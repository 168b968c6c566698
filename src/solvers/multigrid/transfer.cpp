#include "multigrid/transfer.hpp"

#include "algebra/spinor.hpp"
#include "fields/site_access.hpp"
#include "multigrid/levels.hpp"
#include "multigrid/patch_product.hpp"

namespace kdslash {
namespace {

// Three numbers of a field, in the order of aggregates.
struct Slot {
  int aggregate;
  int parity;
  int triple;
  int source;
  bool selected;  // by the mask
};

// Finds the slots of a site's records.
struct SiteSlots {
  Slot first;
  int site_triples;

  KDSLASH_INLINE SiteSlots(const Aggregates& order, const BlockMask& mask, const Point& p)
      : site_triples(order.site_triples) {
    Point block = {}, within = {};
    KDSLASH_UNROLL
    for (int axis = 0; axis < 4; ++axis) {
      block = block.with(axis, order.block_of(axis, p[axis]));
      within = within.with(axis, p[axis] - order.first_site(axis, block[axis]));
    }
    const bool on_layer =
        mask.sense == 0 ||
        (mask.sense < 0 ? within[mask.axis] == 0 : order.block_of(mask.axis, p[mask.axis] + 1) != block[mask.axis]);
    // Sites 2 n and 2 n + 1 of a block have opposite parities, whatever its extents.
    first = {2 * natural_index(block, order.blocks), parity_of(p),
             natural_index(within, order.block) / 2 * site_triples, 0, on_layer && order.takes(mask, block)};
  }
};

// Those of the triples in one record.
struct RecordSlots {
  SiteSlots site;
  int first_triple;
  int source;

  KDSLASH_INLINE Slot operator[](int k) const {
    const Slot& first = site.first;
    const int triple = first_triple + k, chirality = triple < site.site_triples ? 0 : 1;
    return {first.aggregate + chirality, first.parity, first.triple + triple - chirality * site.site_triples, source,
            first.selected};
  }
};

// Calls body(records, index, slots) for each record of a field. On a host one item has all records of a site, so that
// they share the divisions.
template <int count, class Body>
void for_each_slot(const char* label, const FermionField& field, const Aggregates& order, const BlockMask& mask,
                   const Body& body) {
  const int sources = field.shape().slices, slices = field.data().stored_slices();
  const int together = DeviceTraits::gpu ? 1 : slices, lanes = field.data().layout.lanes;
  for (const int parity : parities_of(field)) {
    const AnyFermions<count> records(field, parity);
    for_each_site(
        label, field.part(static_cast<Sites>(parity)), slices / together, KOKKOS_LAMBDA(const Point& p, int first) {
          const SiteSlots slots(order, mask, p);
          const int index = records.index(p, 0);
          for (int slice = first; slice < first + together; ++slice)
            body(records, index + slice * lanes, RecordSlots{slots, slice / sources, slice % sources});
        });
  }
}

// Source i of the field goes to source `first_source` + i of the buffer, on the sites that the mask selects. The
// DeGrand-Rossi basis is chiral.
template <int count>
void gather_records(const Transfer::Buffer& to, int first_source, const FermionField& field, const Aggregates& order,
                    const BlockMask& mask) {
  for_each_slot<count>(
      "kdslash::multigrid::gather", field, order, mask,
      KOKKOS_LAMBDA(const AnyFermions<count>& from, int index, const RecordSlots& slots) {
        if (!slots[0].selected) return;
        const auto record = convert<float>(change_basis(from.load(index)));
        KDSLASH_UNROLL
        for (int k = 0; k < count / 3; ++k) {
          const Slot slot = slots[k];
          to.at(slot.aggregate, slot.parity, slot.triple)
              .store(first_source + slot.source, {{{record[3 * k], record[3 * k + 1], record[3 * k + 2]}}});
          if (mask.sense != 0) to.stamps(to.place(slot.aggregate, slot.parity, slot.triple)) = mask.stamp();
        }
      });
}

void gather(const Transfer::Buffer& to, int first_source, const FermionField& field, const Aggregates& order,
            const BlockMask& mask = {}) {
  (is_spinor(field) ? gather_records<12> : gather_records<3>)(to, first_source, field, order, mask);
}

// Sets each triple of the field to value(its slot).
template <int count, class Value>
void scatter_records(const FermionField& field, const Aggregates& order, const BlockMask& mask, const Value& value) {
  for_each_slot<count>(
      "kdslash::multigrid::scatter", field, order, mask,
      KOKKOS_LAMBDA(const AnyFermions<count>& to, int index, const RecordSlots& slots) {
        Vector<double, count> record;
        KDSLASH_UNROLL
        for (int k = 0; k < count / 3; ++k) {
          const Triple triple = value(slots[k]);
          KDSLASH_UNROLL
          for (int i = 0; i < 3; ++i) record[3 * k + i] = convert<double>(triple[i]);
        }
        to.store(index, change_basis(record));
      });
}

template <class Value>
void scatter(const FermionField& field, const Aggregates& order, const BlockMask& mask, const Value& value) {
  (is_spinor(field) ? scatter_records<12, Value> : scatter_records<3, Value>)(field, order, mask, value);
}

// The null vectors of one aggregate. Lanes of a GPU's team share each loop over a vector, which would be long and slow
// for one thread.
struct BlockVectors {
  static constexpr double least_square = 1e-36;  // a vector below this is lost, and its column of P is zero

  const Team& team;
  Operand all;
  int count;
  int triples;

  KDSLASH_INLINE BlockVectors(const Team& own_team, const Transfer::Buffer& vectors)
      : team(own_team),
        all(vectors.at(team.league_rank(), 0, 0)),
        count(vectors.sources),
        triples(2 * vectors.triples) {}

  KDSLASH_INLINE Complex<double> overlap(int v, int w) const {
    Kokkos::complex<double> total;
    const auto add_term = [&](int i, Kokkos::complex<double>& sum) {
      const Complex<float> term = dot(all.load(i * count + v), all.load(i * count + w));
      sum += Kokkos::complex<double>(term.re, term.im);
    };
    Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, triples), add_term, total);
    return {total.real(), total.imag()};
  }

  // Takes from vector w its part along vector v.
  KDSLASH_INLINE void project(int w, int v, double square_of_v, float negligible) const {
    const Complex<float> factor = convert<float>(-1 / square_of_v * overlap(v, w));
    if (abs2(factor) <= negligible * negligible) return;
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, triples), [&](int i) {
      Triple rest = all.load(i * count + w);
      add(rest, factor, all.load(i * count + v));
      all.store(i * count + w, rest);
    });
  }

  KDSLASH_INLINE void normalise(int w) const {
    const double square = overlap(w, w).re;
    const float factor = square > least_square ? static_cast<float>(1 / std::sqrt(square)) : 0;
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, triples),
                         [&](int i) { all.store(i * count + w, times(factor, all.load(i * count + w))); });
  }
};

// Modified Gram-Schmidt on each aggregate. Every step is a kernel of its own: a GPU loads records through a cache that
// does not see what the same kernel has stored.
void orthonormalise(const Transfer::Buffer& vectors, int aggregates, float negligible) {
  const int count = vectors.sources;
  const Teams teams = DeviceTraits::gpu ? Teams(aggregates, 16, 16) : Teams(aggregates, 1);
  for (int v = 0; v + 1 < count; ++v) {
    Kokkos::parallel_for(
        "kdslash::multigrid::orthogonalise", teams, KOKKOS_LAMBDA(const Team& team) {
          const BlockVectors block(team, vectors);
          const double square = block.overlap(v, v).re;
          if (!(square > BlockVectors::least_square)) return;
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, v + 1, count),
                               [&](int w) { block.project(w, v, square, negligible); });
        });
  }
  Kokkos::parallel_for(
      "kdslash::multigrid::normalise", teams, KOKKOS_LAMBDA(const Team& team) {
        const BlockVectors block(team, vectors);
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), [&](int w) { block.normalise(w); });
      });
}

void fill_patches(const Patches& restrictor, const Patches& prolongator, const Transfer::Buffer& vectors,
                  const Aggregates& order, int parity) {
  restrictor.fill(KOKKOS_LAMBDA(std::int64_t patch, int vector, int number) {
    const int half = static_cast<int>(patch / order.parts);
    const int triple = static_cast<int>(patch % order.parts) * order.patch_triples + number / 3;
    const Triple values = vectors.at(half / 2, half % 2, triple).load(vector);
    return conj(number % 3 == 0 ? values[0] : number % 3 == 1 ? values[1] : values[2]);
  });
  prolongator.fill(KOKKOS_LAMBDA(std::int64_t patch, int number, int vector) {
    return conj(restrictor((patch / order.parts * 2 + parity) * order.parts + patch % order.parts, vector, number));
  });
}

// The coarse numbers of an aggregate.
struct CoarseHalves {
  CoarseSites sites;
  Point blocks;
  Point offset;  // of this rank's blocks among the sites that it holds
  int records;   // of one chirality

  KDSLASH_INLINE Operand operator[](int aggregate) const {
    return sites.at(natural_point(aggregate / 2, blocks) + offset, aggregate % 2 * records);
  }
};

// The triples of a buffer that a mask has selected.
struct Selected : Operand {
  const int* stamps;
  int stamp;

  KDSLASH_INLINE bool has(int triple) const { return stamp == 0 || stamps[triple] == stamp; }
};

// A task is an aggregate, and its parts are its patches of each parity that takes part.
struct Restriction {
  Aggregates order;
  Transfer::Buffer in;
  CoarseHalves out;
  BlockMask mask;
  int first_parity;

  KDSLASH_INLINE bool wanted(int task) const { return order.takes(mask, natural_point(task / 2, order.blocks)); }
  KDSLASH_INLINE std::int64_t patch(int task, int part) const {
    return (std::int64_t{2} * task + first_parity) * order.parts + part;
  }
  KDSLASH_INLINE Selected operand(int task, int part) const {
    const int parity = first_parity + part / order.parts, triple = part % order.parts * order.patch_triples;
    return {in.at(task, parity, triple), &in.stamps(in.place(task, parity, triple)), mask.stamp()};
  }
  KDSLASH_INLINE void store(int task, int triple, int source, const Triple& value) const {
    out[task].store(triple * in.sources + source, value);
  }
};

// A task is one patch.
struct Prolongation {
  Aggregates order;
  CoarseHalves in;
  Transfer::Buffer out;

  KDSLASH_INLINE static bool wanted(int /*task*/) { return true; }
  KDSLASH_INLINE static std::int64_t patch(int task, int /*part*/) { return task; }
  KDSLASH_INLINE Operand operand(int task, int /*part*/) const { return in[task / order.parts]; }
  KDSLASH_INLINE void store(int task, int triple, int source, const Triple& value) const {
    out.at(task / order.parts, 0, task % order.parts * order.patch_triples + triple).store(source, value);
  }
};

CoarseHalves halves_of(const FermionField& coarse, const Aggregates& order) {
  const Coordinates& held = coarse.lattice().origin();
  return {CoarseSites(coarse), order.blocks, order.origin + Point{-held[0], -held[1], -held[2], -held[3]},
          coarse.data().stored_slices() / 2};
}

}  // namespace

Aggregates aggregates_of(const Geometry& finer, const Extents& coarse, int numbers) {
  Extents block = {};
  for (int axis = 0; axis < 4; ++axis) block[axis] = (finer.global[axis] + coarse[axis] - 1) / coarse[axis];
  const int site_triples = numbers / 6;
  const int triples = static_cast<int>(volume(block) + 1) / 2 * site_triples;
  // Patches of up to 96 numbers, in whole vectors of a host.
  const int parts = (triples + 31) / 32;
  return {.sites = to_point(finer.local()),
          .blocks = to_point(divided(coarse, finer.grid)),
          .block = to_point(block),
          .all_blocks = to_point(coarse),
          .origin = {},
          .site_triples = site_triples,
          .parts = parts,
          .patch_triples = ((triples + parts - 1) / parts + 7) / 8 * 8};
}

Transfer::Transfer(const Gathering& coarse, int vectors, Sites parity, FermionField x,
                   const std::function<void(FermionField& x, int first)>& fill)
    : coarse_(coarse),
      order_(aggregates_of(geometry_of(x.lattice()), coarse.lattice().global(), x.shape().numbers_per_slice())),
      restrictor_("kdslash::multigrid::restrictor", std::int64_t{2} * order_.count() * order_.parts, vectors,
                  3 * order_.patch_triples),
      prolongator_("kdslash::multigrid::prolongator", std::int64_t{order_.count()} * order_.parts,
                   3 * order_.patch_triples, vectors) {
  order_.origin = to_point(coarse.origin());
  const Buffer all = allocate(vectors, Sites::All);
  for (int first = 0; first < vectors; first += x.shape().slices) {
    fill(x, first);
    gather(all, first, x, order_);
  }
  // Null vectors are much alike within a block, so the first pass leaves them far from orthogonal in floats.
  // The second need not remove what 16 bits will not show.
  for (const float negligible : {0.0F, 3e-6F}) orthonormalise(all, order_.count(), negligible);
  fill_patches(restrictor_, prolongator_, all, order_, static_cast<int>(parity));
}

Transfer::Buffer Transfer::allocate(int sources, Sites sites) const {
  const int parities = sites == Sites::All ? 2 : 1;
  const std::int64_t places = std::int64_t{order_.count()} * parities * order_.triples();
  return {Triples::Store::allocate("kdslash::multigrid::buffer", places * sources),
          View<int*>("kdslash::multigrid::stamps", places), order_.triples(), sources, parities};
}

void Transfer::restrict_to(FermionField& coarse, const FermionField& fine, const Buffer& buffer, BlockMask mask) const {
  gather(buffer, 0, fine, order_, mask);
  if (mask.axis >= 0 || coarse_.has_groups()) fill_zero(coarse);
  multiply_patches("kdslash::multigrid::restrict", restrictor_,
                   Restriction{order_, buffer, halves_of(coarse, order_), mask, parities_of(fine).front()},
                   order_.count(), buffer.parities * order_.parts, buffer.sources);
  coarse_.merge(coarse);
}

void Transfer::prolong(FermionField& fine, const FermionField& coarse, const Buffer& buffer) const {
  multiply_patches("kdslash::multigrid::prolong", prolongator_, Prolongation{order_, halves_of(coarse, order_), buffer},
                   order_.count() * order_.parts, 1, buffer.sources);
  scatter(
      fine, order_, {}, KOKKOS_LAMBDA(const Slot& slot) {
        return buffer.at(slot.aggregate, slot.parity, slot.triple).load(slot.source);
      });
}

void Transfer::columns(FermionField& fine, int first, BlockMask mask) const {
  const Aggregates order = order_;
  const Patches restrictor = restrictor_;
  scatter(
      fine, order, mask, KOKKOS_LAMBDA(const Slot& slot) {
        Triple values = {};
        const int column = first + slot.source;
        if (!slot.selected || column / restrictor.rows() != slot.aggregate % 2) return values;
        const std::int64_t patch =
            (std::int64_t{2} * slot.aggregate + slot.parity) * order.parts + slot.triple / order.patch_triples;
        KDSLASH_UNROLL
        for (int i = 0; i < 3; ++i)
          values[i] = conj(restrictor(patch, column % restrictor.rows(), slot.triple % order.patch_triples * 3 + i));
        return values;
      });
}

}  // namespace kdslash
