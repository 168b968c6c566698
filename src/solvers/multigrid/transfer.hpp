// The prolongator P from a coarse lattice to a finer one, and the restrictor P†.
//
// The finer lattice is cut into blocks, each of which becomes a site. One chirality of a block is an *aggregate*. The
// null vectors, cut to an aggregate and made orthonormal there, are the columns of P. So a coarse site has two spins,
// its chiralities, and a colour for each null vector; and γ5 P = P γ5.
#pragma once

#include "fields/by_source.hpp"
#include "multigrid/gathering.hpp"
#include "multigrid/patches.hpp"

namespace kdslash {

// Selects sites for the Galerkin product. With an axis, only those of blocks that have a *colour* along it. With a
// sense too, only the layer of each block that touches one of that colour: the last layer (1), or the first (−1).
struct BlockMask {
  int axis = -1;
  int colour = 0;
  int sense = 0;

  // It differs between any two masks that have a sense, and is 0 for one that has none.
  KDSLASH_INLINE int stamp() const { return sense * (1 + axis + 4 * colour); }
};

// The order of a field's numbers by aggregate. The sites of one parity in an aggregate are cut into `parts` patches.
// Where the blocks do not divide an extent, some are a site shorter than the others, and are padded.
struct Aggregates {
  Point sites;       // of this rank
  Point blocks;      // likewise
  Point block;       // the largest
  Point all_blocks;  // of the lattice
  Point origin;      // this rank's first block among those
  int site_triples;  // of one chirality
  int parts;
  int patch_triples;

  KDSLASH_INLINE int count() const { return 2 * blocks.x * blocks.y * blocks.z * blocks.t; }
  KDSLASH_INLINE int triples() const { return parts * patch_triples; }  // of one parity, with padding

  KDSLASH_INLINE int block_of(int axis, int site) const { return site * blocks[axis] / sites[axis]; }
  KDSLASH_INLINE int first_site(int axis, int of_block) const {
    return (of_block * sites[axis] + blocks[axis] - 1) / blocks[axis];
  }

  // Colours alternate. But the first and the last layer of a *thin* block are the same sites, so its two neighbours
  // must differ: then colours repeat in threes, and the blocks that are left over each get one of their own.
  KDSLASH_INLINE bool is_thin(int axis) const { return sites[axis] < 2 * blocks[axis]; }
  KDSLASH_INLINE int period(int axis) const { return is_thin(axis) && all_blocks[axis] > 2 ? 3 : 2; }
  KDSLASH_INLINE int colours(int axis) const { return period(axis) + all_blocks[axis] % period(axis); }

  KDSLASH_INLINE bool takes(const BlockMask& mask, const Point& own_block) const {
    if (mask.axis < 0) return true;
    const int all = all_blocks[mask.axis], repeat = period(mask.axis);
    const int place = (origin[mask.axis] + own_block[mask.axis] + mask.sense + all) % all;
    return place % repeat + (place < all - all % repeat ? 0 : repeat) == mask.colour;
  }
};

// For so many numbers on a site of the finer lattice. Its `origin` is that of the first rank.
Aggregates aggregates_of(const Geometry& finer, const Extents& coarse, int numbers);

// Fields of the finer lattice may have any precision, and coarse ones are single. Every call is collective.
class Transfer {
 public:
  // Fields in the order of aggregates, as [aggregate, parity, triple, source].
  struct Buffer {
    Storage storage;
    View<int*> stamps;  // of the last mask that selected each triple. So those that it left out need not be cleared
    int triples;
    int sources;
    int parities;  // 1 or 2

    KDSLASH_INLINE int place(int aggregate, int parity, int triple) const {
      return (aggregate * parities + parity % parities) * triples + triple;
    }
    // From one triple on.
    KDSLASH_INLINE Operand at(int aggregate, int parity, int triple) const {
      return {Triples({storage.data()}), place(aggregate, parity, triple) * sources};
    }
  };

  // Calls fill(x, first), which sets the sources of x to the null vectors from `first` on. x holds both parities.
  // `parity` is that of the fields that will be prolonged.
  Transfer(const Gathering& coarse, int vectors, Sites parity, FermionField x,
           const std::function<void(FermionField& x, int first)>& fill);

  const Lattice& coarse_lattice() const { return coarse_.lattice(); }
  const Aggregates& order() const { return order_; }
  int vectors() const { return restrictor_.rows(); }
  // For fields like this one.
  Buffer make_buffer(const FermionField& fine) const { return allocate(fine.shape().slices, fine.sites()); }

  // coarse = P† fine, where sites that `fine` lacks or `mask` leaves out count as zero.
  void restrict_to(FermionField& coarse, const FermionField& fine, const Buffer& buffer, BlockMask mask = {}) const;
  // fine = P coarse, on one parity.
  void prolong(FermionField& fine, const FermionField& coarse, const Buffer& buffer) const;
  // Source i becomes column `first` + i of P, on all blocks that `mask` takes.
  void columns(FermionField& fine, int first, BlockMask mask) const;

 private:
  Buffer allocate(int sources, Sites sites) const;

  Gathering coarse_;
  Aggregates order_;
  Patches restrictor_;   // [aggregate, parity, part]
  Patches prolongator_;  // [aggregate, part]: their adjoints, on one parity
};

}  // namespace kdslash
