// Which source and site term each family gives the kernel. Only the files that instantiate PassKernels include this.
#pragma once

#include "core/message.hpp"
#include "operators/fifth_term.hpp"
#include "operators/pass_kernel.hpp"
#include "operators/reach.hpp"

namespace kdslash {

template <Family family, Precision precision>
struct FamilyTraits {
  static constexpr int count = family == Family::Staggered ? 3 : 12;
  using Spin =
      std::conditional_t<family == Family::Staggered || family == Family::Covdev, WholeSpin<count>, ProjectedSpin>;
  using Term = std::conditional_t<
      family == Family::Fifth, FifthTerm<precision>,
      std::conditional_t<family == Family::Clover || family == Family::Doublet,
                         CloverTerm<precision, family == Family::Doublet>, TwistTerm<precision, count>>>;

  // Calls f.template operator()<Stencil>().
  template <int reals, class Function>
  static void with_stencil(const PassContext& context, const Function& f) {
    if constexpr (family == Family::Staggered) {
      if (context.faces.depth() == 3) return f.template operator()<StaggeredStencil<precision, reals, true>>();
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

  // Calls f.template operator()<Source>().
  template <class Function>
  static void with_interior(const PassContext& context, const Function& f) {
    if constexpr (on_gpu && (family == Family::Fifth || family == Family::Twist)) {
      if (family == Family::Fifth || context.slices >= 4)
        return f.template operator()<Interior<precision, 1, SharedWilsonStencil<precision>>>();
    }
    if constexpr (!on_gpu || family != Family::Fifth) {
      const PackedLinks& compressed = context.faces.depth() == 3 ? context.long_links : context.links;
      with_reals(compressed.reconstruct, [&]<int reals>() {
        with_stencil<reals>(context, [&]<class Stencil>() {
          with_lanes(context.layout.lanes,
                     [&]<int lanes>() { f.template operator()<Interior<precision, lanes, Stencil>>(); });
        });
      });
    }
  }

  template <class Source, class AnyTerm = Term>
  using Kernel = PassKernel<precision, count, Source, AnyTerm>;

  template <class AnyTerm = Term, class Source>
  static void launch(const PassContext& context, const Pass& pass, const Source& source, int groups) {
    using K = Kernel<Source, AnyTerm>;
    static const std::string label = concat("kdslash::", name(family), "::", name(precision), "::", Source::name);
    const int items = groups * context.slices;
    Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<K::resident_threads, 1>> policy((source.items() + items - 1) / items,
                                                                                   on_gpu ? items : 1);
    const int bytes = K::scratch_bytes(groups, context.slices);
    if (bytes > 0) policy.set_scratch_size(scratch_level, Kokkos::PerTeam(bytes + alignof(typename K::Item)));
    Kokkos::parallel_for(label, lightweight(policy),
                         K{source,
                           AnyTerm(context, pass),
                           {pass.out, context.slices, context.layout.lanes},
                           items,
                           K::stage_bytes(groups, context.slices),
                           bytes,
                           pass.backwards});
  }

  // For the passes that are not tuned.
  static int groups_per_team(const PassContext& context) { return std::max((on_gpu ? 128 : 16) / context.slices, 1); }
};

template <Family family, Precision precision>
void PassKernels<family, precision>::pack(const PassContext& context, const Pass& pass, const Space& space) {
  using Traits = FamilyTraits<family, precision>;
  Traits::with_lanes(context.face_lanes, [&]<int lanes>() {
    const FacePacker<precision, lanes, typename Traits::Spin> packer = {
        .in = {pass.in, context.slices, context.layout.lanes},
        .outgoing = {*context.exchange, &Exchange::outgoing, context.slices},
        .layout = context.layout,
        .faces = context.faces,
        .parity = 1 - pass.parity,
        .reversed = pass.reversed ? 1 : 0};
    packer.launch(space);
  });
}

template <Family family, Precision precision>
int PassKernels<family, precision>::max_groups(const PassContext& context) {
  using Traits = FamilyTraits<family, precision>;
  // Kokkos keeps some of the 48 kB that a GPU team may have.
  constexpr int max_scratch = on_gpu ? 40000 : 1 << 20;
  int groups = 256 / context.slices;
  Traits::with_interior(context, [&]<class Source>() {
    while (Traits::template Kernel<Source>::scratch_bytes(groups, context.slices) > max_scratch) --groups;
  });
  return groups;
}

template <Family family, Precision precision>
void PassKernels<family, precision>::interior(const PassContext& context, const Pass& pass, const LaunchShape& shape) {
  using Traits = FamilyTraits<family, precision>;
  Traits::with_interior(context, [&]<class Source>() {
    Traits::launch(context, pass, Source(context, pass, shape.blocking), shape.groups_per_team);
  });
}

template <Family family, Precision precision>
void PassKernels<family, precision>::exterior(const PassContext& context, const Pass& pass) {
  using Traits = FamilyTraits<family, precision>;
  Traits::template with_stencil<0>(context, [&]<class Stencil>() {
    Traits::with_lanes(context.face_lanes, [&]<int lanes>() {
      Traits::launch(context, pass, Exterior<precision, lanes, Stencil>(context, pass),
                     Traits::groups_per_team(context));
    });
  });
}

template <Family family, Precision precision>
void PassKernels<family, precision>::on_site(const PassContext& context, const Pass& pass) {
  using Traits = FamilyTraits<family, precision>;
  Traits::with_lanes(context.layout.lanes, [&]<int lanes>() {
    const OnSite<precision, lanes, Traits::count> source(context, pass);
    const int groups = Traits::groups_per_team(context);
    if constexpr (family == Family::Fifth) {
      if (!pass.first.fifth->carries)
        return Traits::template launch<BandTerm<precision>>(context, pass, source, groups);
    }
    Traits::launch(context, pass, source, groups);
  });
}

}  // namespace kdslash
