// Which hop and site term each family gives the kernel. Only the files that instantiate family_kernels include this.
#pragma once

#include "core/message.hpp"
#include "operators/kernels/fifth_term.hpp"
#include "operators/kernels/hops.hpp"
#include "operators/kernels/pass_kernel.hpp"

namespace kdslash {

template <Family family, Precision precision>
struct FamilyKernels : Kernels {
  static constexpr int count = family == Family::Staggered ? 3 : 12;
  static constexpr bool fifth = family == Family::Fifth || family == Family::ComplexFifth;
  using Coefficient = std::conditional_t<family == Family::ComplexFifth, Complex<Scalar<precision>>, Scalar<precision>>;
  using Spin =
      std::conditional_t<family == Family::Staggered || family == Family::Covdev, WholeSpin<count>, ProjectedSpin>;
  using Term = std::conditional_t<
      fifth, FifthTerm<precision, Coefficient>,
      std::conditional_t<family == Family::Clover || family == Family::Doublet,
                         CloverTerm<precision, family == Family::Doublet>, TwistTerm<precision, count>>>;

  // Calls f.template operator()<Stencil>().
  template <int reals, class Function>
  static void with_stencil(const PassContext& context, const Function& f) {
    if constexpr (family == Family::Staggered) {
      if (context.stencil.improved) return f.template operator()<StaggeredStencil<precision, reals, true>>();
      f.template operator()<StaggeredStencil<precision, reals, false>>();
    } else if constexpr (family == Family::Covdev) {
      f.template operator()<CovdevStencil<precision, reals>>();
    } else {
      f.template operator()<WilsonStencil<precision, reals>>();
    }
  }

  // Calls f.template operator()<lanes>().
  template <class Function>
  static void with_lanes(int lanes, const Function& f) {
    if (lanes == 1) return f.template operator()<1>();
    f.template operator()<simd_lanes<precision>>();
  }

  // Calls f.template operator()<Hop>().
  template <bool phased = true, class Function>
  static void with_interior(const PassContext& context, const Function& f) {
    if constexpr (DeviceTraits::gpu && (fifth || family == Family::Wilson)) {
      if (fifth || context.slices >= 4)
        return f.template operator()<InteriorHop<precision, 1, SharedWilsonStencil<precision>, false>>();
    }
    if constexpr (!DeviceTraits::gpu || !fifth) {
      if constexpr (DeviceTraits::gpu && phased) {
        if (!context.phased()) return with_interior<false>(context, f);
      }
      const PackedLinks& compressed = context.stencil.improved ? context.long_links : context.links;
      with_reals(compressed.reconstruct, [&]<int reals>() {
        with_stencil<reals>(context, [&]<class Stencil>() {
          with_lanes(context.layout.lanes,
                     [&]<int lanes>() { f.template operator()<InteriorHop<precision, lanes, Stencil, phased>>(); });
        });
      });
    }
  }

  template <class Hop, class AnyTerm = Term, class Packer = NoPacker>
  using Kernel = PassKernel<precision, count, Hop, AnyTerm, Packer>;

  template <class AnyTerm = Term, class Hop, class Packer = NoPacker>
  static void launch(const PassContext& context, const Pass& pass, const Hop& hop, int groups,
                     const Packer& packer = {}) {
    using K = Kernel<Hop, AnyTerm, Packer>;
    static const std::string label = concat("kdslash::", name(family), "::", name(precision), "::", Hop::name);
    const int items = groups * context.slices;
    Kokkos::TeamPolicy<Space, DeviceTraits::Bounds<K::registers>> policy((hop.items() + items - 1) / items,
                                                                         DeviceTraits::gpu ? items : 1);
    const int bytes = K::scratch_bytes(groups, context.slices);
    if (bytes > 0)
      policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam(bytes + alignof(typename K::Item)));
    Kokkos::parallel_for(label, lightweight(policy),
                         K{.hop = hop,
                           .term = AnyTerm(context, pass),
                           .out = Fermions<precision, count>(pass.out),
                           .items_per_team = items,
                           .links_offset = K::stage_bytes(groups, context.slices),
                           .scratch_size = bytes,
                           .descending = pass.traversal == Traversal::Descending,
                           .pack = packer});
  }

  // For the passes that are not tuned.
  int groups_per_team(const PassContext& context) const {
    return std::clamp(DeviceTraits::team_items / context.slices, 1, max_groups(context));
  }

  template <int lanes>
  static FacePacker<precision, lanes, Spin> face_packer(const PassContext& context, const Pass& pass) {
    return {.in = Fermions<precision, count>(pass.in),
            .outgoing = {*context.exchange, &Exchange::outgoing, context.face_precision},
            .faces = context.faces,
            .parity = 1 - pass.parity,
            .dagger = pass.dagger == Dagger::Yes ? 1 : 0};
  }

  void pack(const PassContext& context, const Pass& pass, const Space& space) const override {
    with_lanes(context.face_lanes, [&]<int lanes>() {
      PackKernel<precision, lanes, Spin>{face_packer<lanes>(context, pass), context.layout}.launch(space);
    });
  }

  int max_groups(const PassContext& context) const override {
    int groups = DeviceTraits::max_team_size() / context.slices;
    with_interior(context, [&]<class Hop>() {
      while (Kernel<Hop>::scratch_bytes(groups, context.slices) > DeviceTraits::max_scratch_bytes()) --groups;
    });
    if (groups < 1) throw Error(concat("a team of ", DeviceTraits::name(), " cannot hold ", context.slices, " slices"));
    return groups;
  }

  template <class AnyTerm>
  static void launch_interior(const PassContext& context, const Pass& pass, const LaunchShape& shape) {
    with_interior(context, [&]<class Hop>() {
      const Hop hop(context, pass, shape.blocking);
      if constexpr (DeviceTraits::gpu && !Hop::phased) {
        const Point& cell = context.layout.cell;
        if (pass.packs) {
          return launch<AnyTerm>(context, pass, hop, shape.groups_per_team,
                                 SitePacker<precision, Spin>{face_packer<1>(context, pass), Divisor(context.slices),
                                                             Divisor(cell.x / 2), Divisor(cell.y), Divisor(cell.z)});
        }
      }
      launch<AnyTerm>(context, pass, hop, shape.groups_per_team);
    });
  }

  void interior(const PassContext& context, const Pass& pass, const LaunchShape& shape) const override {
    if constexpr (fifth) {
      if (pass.second.fifth && pass.second.fifth->carries)
        return launch_interior<FifthTermOfX<precision, Coefficient>>(context, pass, shape);
    }
    launch_interior<Term>(context, pass, shape);
  }

  void exterior(const PassContext& context, const Pass& pass) const override {
    with_stencil<0>(context, [&]<class Stencil>() {
      with_lanes(context.face_lanes, [&]<int lanes>() {
        launch(context, pass, ExteriorHop<precision, lanes, Stencil>(context, pass), groups_per_team(context));
      });
    });
  }

  void on_site(const PassContext& context, const Pass& pass) const override {
    with_lanes(context.layout.lanes, [&]<int lanes>() {
      const NoHop<precision, lanes, count> hop(context, pass);
      const int groups = groups_per_team(context);
      if constexpr (fifth) {
        if (!pass.first.fifth->carries) return launch<BandTerm<precision, Coefficient>>(context, pass, hop, groups);
      }
      launch(context, pass, hop, groups);
    });
  }
};

template <Family family, Precision precision>
const Kernels& family_kernels() {
  static const FamilyKernels<family, precision> kernels;
  return kernels;
}

}  // namespace kdslash
