// Packs faces: in a kernel of its own, or site by site at the end of a GPU's interior kernel.
#pragma once

#include "fields/fermion_data.hpp"
#include "halo/exchange.hpp"
#include "lattice/faces.hpp"

namespace kdslash {

// The eight faces of an exchange, addressed by index and not by Place. They may be stored in a narrower precision than
// the fields, though a host's vectors of doubles do not match those of narrower numbers.
template <Precision precision, int count, int lanes>
class FaceBuffers {
  using Real = Lanes<Scalar<precision>, lanes>;
  template <Precision stored>
  using Store = Records<stored, 2 * count, Span::Normed>;
  static constexpr bool narrows = precision == Precision::Single || (precision == Precision::Double && lanes == 1);

 public:
  FaceBuffers() = default;
  FaceBuffers(const Exchange& exchange, Pack* (Exchange::*buffer)(int) const, Precision stored) : stored_(stored) {
    for (int axis = 0; axis < 4; ++axis) {
      forward_ = forward_.with(axis, (exchange.*buffer)(2 * axis));
      backward_ = backward_.with(axis, (exchange.*buffer)(2 * axis + 1));
    }
  }

  KDSLASH_INLINE Scaled<Vector<Real, count>, Real> load(int face, int index) const {
    if constexpr (narrows) {
      if (stored_ == Precision::Half) return load_as<Precision::Half>(face, index);
      if (precision == Precision::Double && stored_ == Precision::Single)
        return load_as<Precision::Single>(face, index);
    }
    return load_as<precision>(face, index);
  }

  KDSLASH_INLINE void store(int face, int index, const Vector<Real, count>& value) const {
    if constexpr (narrows) {
      if (stored_ == Precision::Half) return store_as<Precision::Half>(face, index, value);
      if (precision == Precision::Double && stored_ == Precision::Single)
        return store_as<Precision::Single>(face, index, value);
    }
    store_as<precision>(face, index, value);
  }

 private:
  KDSLASH_INLINE Pack* packs(int face) const {
    return sense_of(face) > 0 ? forward_[axis_of(face)] : backward_[axis_of(face)];
  }

  template <Precision stored>
  KDSLASH_INLINE Scaled<Vector<Real, count>, Real> load_as(int face, int index) const {
    const auto record = Store<stored>(packs(face)).template load<lanes, Reuse::Fresh>(index * lanes);
    return {convert<Real>(to_complex<Lanes<Scalar<stored>, lanes>, count>(record.value)), Real(record.scale)};
  }

  template <Precision stored>
  KDSLASH_INLINE void store_as(int face, int index, const Vector<Real, count>& value) const {
    Store<stored>(packs(face))
        .template store<lanes, Reuse::Likely>(index * lanes, to_reals(convert<Lanes<Scalar<stored>, lanes>>(value)));
  }

  PerAxis<Pack*> forward_ = {};
  PerAxis<Pack*> backward_ = {};
  Precision stored_ = precision;
};

// `Spin` reduces a site's `Spin::count` numbers to the `Spin::face_count` that a leg needs. Face f serves leg
// f ^ dagger. With several lanes, the sites of `faces` stand for groups.
template <Precision precision, int lanes, class Spin>
struct FacePacker {
  Fermions<precision, Spin::count> in = {};
  FaceBuffers<precision, Spin::face_count, lanes> outgoing = {};
  Faces faces;
  int parity = 0;  // of `in`
  int dagger = 0;  // 1 for D†

  // The scale comes last, so that no sum can be fused with it: every kernel then packs the same bits.
  template <class Loaded>
  KDSLASH_INLINE void pack(int face, int index, int slice, const Loaded& psi) const {
    outgoing.store(face, index * in.slices() + slice, times(psi.scale, Spin::project(face ^ dagger, psi.value)));
  }
};

template <Precision precision, int lanes, class Spin>
struct PackKernel {
  FacePacker<precision, lanes, Spin> packer;
  Layout layout;

  void launch(const Space& space) const {
    const int sites = packer.faces.sites(0) + packer.faces.sites(1) + packer.faces.sites(2) + packer.faces.sites(3);
    Kokkos::parallel_for("kdslash::halo::pack", lightweight(Range(space, 0, 2 * sites * packer.in.slices())), *this);
  }

  KDSLASH_INLINE void operator()(std::int64_t item) const {
    const Faces& faces = packer.faces;
    const int slice = static_cast<int>(item) % packer.in.slices();
    int index = static_cast<int>(item) / packer.in.slices();
    int face = 0;
    for (; face < 7 && index >= faces.sites(axis_of(face)); ++face) index -= faces.sites(axis_of(face));
    const Place place = layout.place(faces.source(face, index, packer.parity), slice);
    packer.pack(face, index, slice, packer.in.template load_scaled<lanes>(packer.in.index(place)));
  }
};

}  // namespace kdslash
