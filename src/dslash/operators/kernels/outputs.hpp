// What a kernel does with the result of a site.
#pragma once

#include "halo/face_packer.hpp"
#include "operators/kernels/pass.hpp"

namespace kdslash {

template <Precision precision, int count>
struct PlainOutput {
  Fermions<precision, count> out;

  PlainOutput(const PassContext& /*context*/, const Pass& pass) : out(pass.out) {}

  // Called before a site's hop, for an output that will read memory.
  KDSLASH_INLINE static void anticipate(const Place& /*place*/) {}

  template <class Real>
  KDSLASH_INLINE void operator()(const Place& place, const Vector<Real, count>& value) const {
    out.template store<lanes_of<Real>>(out.index(place), value);
  }
};

template <Precision precision, int lanes, class Spin>
FacePacker<precision, lanes, Spin> face_packer(const PassContext& context, const Pass& pass) {
  return {.in = Fermions<precision, Spin::count>(pass.in),
          .outgoing = {*context.exchange, &Exchange::outgoing, context.face_precision},
          .faces = context.faces,
          .parity = 1 - pass.parity,
          .dagger = pass.dagger == Dagger::Yes ? 1 : 0};
}

// Also runs the pass's epilogue, and on a GPU packs the faces of its input, as far as the pass asks for either.
template <Precision precision, class Spin>
class FullOutput {
 public:
  FullOutput(const PassContext& context, const Pass& pass)
      : out_(pass.out),
        epilogue_(pass.epilogue != nullptr ? *pass.epilogue : Epilogue(), pass.out),
        packer_(pass.packs ? face_packer<precision, 1, Spin>(context, pass) : Packer{.faces = context.faces}),
        slices_(context.slices),
        half_x_(context.layout.cell.x / 2),
        y_(context.layout.cell.y),
        z_(context.layout.cell.z),
        parity_(pass.parity),
        has_epilogue_(pass.epilogue != nullptr),
        // An exterior pass adds to its own output, and finishes every site that it visits.
        leaves_boundary_(context.exchange && pass.x.packs != pass.out.packs),
        packs_(pass.packs) {}

  KDSLASH_INLINE void anticipate(const Place& place) const { epilogue_.anticipate(out_.index(place)); }

  template <class Real>
  KDSLASH_INLINE void operator()(const Place& place, const Vector<Real, Spin::count>& value) const {
    const int index = out_.index(place);
    // A boundary site still lacks legs after the interior pass, so its epilogue waits for the exterior one.
    if (has_epilogue_ && !(leaves_boundary_ && packer_.faces.faces_with(point(index / lanes_of<Real>, parity_)) != 0)) {
      epilogue_(index, place.slice, value);
    } else {
      out_.template store<lanes_of<Real>>(index, value);
    }
    if constexpr (DeviceTraits::gpu) {
      if (packs_) pack(index);
    }
  }

 private:
  using Packer = FacePacker<precision, 1, Spin>;

  // The coordinates are found anew from the item, because keeping them would cost registers all through the hop.
  KDSLASH_INLINE Point point(int item, int parity) const {
    item = slices_.quotient(item);
    Point p = {2 * half_x_.take(item), y_.take(item), z_.take(item), 0};
    p.t = item;
    p.x += parity_of(p) ^ parity;
    return p;
  }

  // The thread has just loaded the input site that has its own index, its neighbour along x. So it packs that site
  // without a launch, and without reading memory again.
  KDSLASH_INLINE void pack(int index) const {
    const Point p = point(index, packer_.parity);
    const int slice = index - slices_.quotient(index) * slices_.value();
    KDSLASH_ROLLED
    for (unsigned faces = packer_.faces.faces_with(p); faces != 0; faces &= faces - 1) {
      const int number = packer_.faces.index_in(lowest_bit(faces), p);
      // The sign is zero. It hides that the load is invariant, or all eight projections would be made ahead, and spill.
      packer_.pack(lowest_bit(faces), number, slice, packer_.in.template load_scaled<1>(index + (number >> 31)));
    }
  }

  Fermions<precision, Spin::count> out_;
  SiteEpilogue<precision, Spin::count> epilogue_;
  Packer packer_;
  Divisor slices_, half_x_, y_, z_;
  int parity_;
  bool has_epilogue_, leaves_boundary_, packs_;
};

}  // namespace kdslash
