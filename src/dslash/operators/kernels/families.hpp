// Which hop and site term each family gives the kernel. Only the files that instantiate family_kernels include this.
#pragma once

#include "core/message.hpp"
#include "operators/kernels/batch_hop.hpp"
#include "operators/kernels/fifth_term.hpp"
#include "operators/kernels/hop.hpp"
#include "operators/kernels/pass_kernel.hpp"
#include "operators/kernels/vector_legs.hpp"

namespace kdslash {

// Where a kernel mostly waits for memory, loads in flight are worth more than threads; where it computes more, threads
// are. These choices were measured on an H100.
template <Precision precision, class Hop, class Term>
constexpr Registers registers_for() {
  constexpr bool shares = Hop::shared_bytes > 0;
  constexpr bool bare = std::is_same_v<Term, TwistTerm<precision, 12>>;
  if (precision == Precision::Double) return shares || (bare && Hop::packing == 8) ? Registers::Many : Registers::Most;
  if (Hop::batch > 1) return Registers::Some;
  if (std::is_same_v<Term, CloverTerm<precision, false>>)
    return precision == Precision::Half ? Registers::Few : Registers::Some;
  if (precision == Precision::Half) return shares || bare ? Registers::Fewest : Registers::Few;
  return !shares ? Registers::Some : Term::staging == Staging::None ? Registers::Few : Registers::Fewest;
}

// How teams of so many groups share out a pass, and the scratch that they need.
template <class Hop, class Term>
Sharing sharing_for(int groups, int slices, int items = 0, Traversal traversal = Traversal::Ascending) {
  using Real = typename Hop::Real;
  int stage = Term::staging == Staging::None ? 0 : groups * slices * sizeof(Staged<Real>);
  if constexpr (Term::staging >= Staging::Hops) stage += Term::template spare_bytes<Real>(groups, slices);
  stage += -stage & (scratch_alignment<Real> - 1);  // the legs follow it
  return {items, groups * slices, traversal == Traversal::Descending, stage, stage + groups * Hop::shared_bytes};
}

// Queues one kernel, whose teams each take so many groups.
template <Precision precision, class Term, class Store, class Hop>
void launch(const std::string& label, const PassContext& context, const Pass& pass, const Hop& hop, int groups) {
  using Policy = Kokkos::TeamPolicy<Space, DeviceTraits::Bounds<registers_for<precision, Hop, Term>()>>;

  Sharing sharing =
      sharing_for<Hop, Term>(groups, Hop::batch > 1 ? context.site_items : context.slices, hop.items(), pass.traversal);
  sharing.first_team = hop.boundary.packing_teams();
  Policy policy(sharing.teams(), DeviceTraits::gpu ? sharing.items_per_team : 1);
  const int bytes = sharing.scratch_bytes + scratch_alignment<typename Hop::Real>;
  if (sharing.scratch_bytes > 0) policy.set_scratch_size(DeviceTraits::scratch_level, Kokkos::PerTeam(bytes));
  const PassKernel<Hop, Term, Store> kernel = {hop, Term(context, pass), Store(pass.out, pass.epilogue), sharing,
                                               context.exchange.get()};
  Kokkos::parallel_for(label, lightweight(policy), kernel);
}

// Turns the run-time choices of a pass into the template arguments of its kernel.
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
  using Plain = Output<precision, count, false>;

  // Whether the slices of a site can share its expanded links. A host needs full vectors for that.
  static constexpr bool can_share_links(int lanes) {
    const bool has_kernel = DeviceTraits::gpu || (simd_lanes<precision> > 1 && lanes == simd_lanes<precision>);
    return has_kernel && (fifth || family == Family::Wilson || family == Family::Clover);
  }

  // Calls f.template operator()<Stencil>().
  template <int packing, class Function>
  static void with_stencil(const PassContext& context, const Function& f) {
    if constexpr (family == Family::Staggered) {
      if (context.stencil.improved) return f.template operator()<StaggeredStencil<precision, packing, true>>();
      f.template operator()<StaggeredStencil<precision, packing, false>>();
    } else if constexpr (family == Family::Covdev) {
      f.template operator()<CovdevStencil<precision, packing>>();
    } else {
      f.template operator()<WilsonStencil<precision, packing>>();
    }
  }

  // Calls f.template operator()<Hop>().
  template <bool phased = true, bool split = true, class Function>
  static void with_hop(const PassContext& context, const Function& f) {
    if constexpr (DeviceTraits::gpu && split) {
      if (!context.exchange) return with_hop<phased, false>(context, f);
    }
    if constexpr (can_share_links(simd_lanes<precision>)) {
      using Legs = std::conditional_t<DeviceTraits::gpu, SharedLegs<precision, split>, SharedVectorLegs<precision>>;
      if (can_share_links(context.layout.lanes) && (fifth || context.slices >= 4))
        return f.template operator()<SiteHop<precision, Legs>>();
    }
    if constexpr (!DeviceTraits::gpu || !fifth) {
      if constexpr (DeviceTraits::gpu && phased) {
        if (!context.phased()) return with_hop<false, split>(context, f);
      }
      const PackedLinks& compressed = context.stencil.improved ? context.long_links : context.links;
      with_packing(compressed.packing, [&]<int packing>() {
        constexpr bool takes_narrow_links =
            precision == Precision::Half || (precision == Precision::Double && count == 3);
        if constexpr (packing > 0 || takes_narrow_links) with_own_legs<packing, phased, split>(context, f);
      });
    }
  }

  // The same, where each thread or batch of sources expands its own links.
  template <int packing, bool phased, bool split, class Function>
  static void with_own_legs(const PassContext& context, const Function& f) {
    if constexpr (DeviceTraits::takes_batches && count == 3 && packing != 8) {
      if (context.batch > 1) {
        return with_stencil<packing>(context, [&]<class Stencil>() {
          if constexpr (precision == Precision::Half) {
            if (context.batch == 6) return f.template operator()<BatchHop<precision, Stencil, split, 6>>();
          }
          if constexpr (precision == Precision::Half || Stencil::legs > 8)
            f.template operator()<BatchHop<precision, Stencil, split, 3>>();
        });
      }
    }
    with_lanes<precision>(context.layout.lanes, [&]<int lanes>() {
      // On a GPU, twisted spinors on a split lattice are rare enough to have one kernel for all links.
      constexpr bool rare = DeviceTraits::gpu && phased && split && count == 12;
      constexpr bool shared = fifth && can_share_links(lanes);  // so with_hop never comes here
      with_stencil<rare ? any_packing : packing>(context, [&]<class Stencil>() {
        using Legs = std::conditional_t<DeviceTraits::gpu, OwnLegs<precision, Stencil, phased, split>,
                                        VectorLegs<precision, lanes, Stencil>>;
        if constexpr (!shared) f.template operator()<SiteHop<precision, Legs>>();
      });
    });
  }

  void pack(const PassContext& context, const Pass& pass, const Space& space) const override {
    const auto packer = Boundary<precision, Spin>(context, pass, 1).packer();
    Kokkos::parallel_for("kdslash::halo::pack", lightweight(Range(space, 0, packer.items())), packer);
  }

  int max_groups(const PassContext& context) const override {
    int groups = DeviceTraits::max_team_size() / context.site_items;
    with_hop(context, [&]<class Hop>() {
      while (sharing_for<Hop, Term>(groups, context.slices).scratch_bytes > DeviceTraits::max_scratch_bytes()) --groups;
    });
    if (groups < 1) throw Error(concat("a team of ", DeviceTraits::name(), " cannot hold ", context.slices, " slices"));
    return groups;
  }

  template <class AnyTerm>
  static void launch_hop(const PassContext& context, const Pass& pass, const LaunchShape& shape) {
    const std::string& label = pass.halo.part == Part::Exterior ? context.exterior_label : context.interior_label;
    with_hop(context, [&]<class Hop>() {
      const Hop hop(context, pass, shape);
      const int groups = shape.groups_per_team;
      if constexpr (!DeviceTraits::gpu && std::is_same_v<AnyTerm, TwistTerm<precision, count>>) {
        const bool bare = pass.first.is_number() && pass.first.identity == 1 && pass.x.packs == nullptr;
        if (bare && pass.epilogue == nullptr)
          return launch<precision, NoTerm, Plain>(label, context, pass, hop, groups);
      }
      // Only a GPU's kernels for a lattice that is not split are worth compiling with each output.
      constexpr bool full = !DeviceTraits::gpu || !Hop::for_phases;
      constexpr bool plain = (!full || !Hop::split) && !std::is_same_v<AnyTerm, SolveTwiceTerm<precision>>;
      if constexpr (full) {
        if (!plain || pass.epilogue != nullptr)
          return launch<precision, AnyTerm, Output<precision, count, true>>(label, context, pass, hop, groups);
      }
      if constexpr (plain) launch<precision, AnyTerm, Plain>(label, context, pass, hop, groups);
    });
  }

  void hop(const PassContext& context, const Pass& pass, const LaunchShape& shape) const override {
    if constexpr (fifth) {
      if (pass.second.fifth && pass.second.fifth->carries)
        return launch_hop<FifthTermOfX<precision, Coefficient>>(context, pass, shape);
    }
    if constexpr (family == Family::Clover) {
      if (pass.also != nullptr) return launch_hop<SolveTwiceTerm<precision>>(context, pass, shape);
    }
    launch_hop<Term>(context, pass, shape);
  }

  void on_site(const PassContext& context, const Pass& pass) const override {
    with_lanes<precision>(context.layout.lanes, [&]<int lanes>() {
      const NoHop<precision, lanes, count> hop(context, pass);
      const int groups = std::clamp(DeviceTraits::team_items / context.slices, 1, max_groups(context));
      if constexpr (fifth) {
        if (!pass.first.fifth->carries)
          return launch<precision, BandTerm<precision, Coefficient>, Plain>(context.on_site_label, context, pass, hop,
                                                                            groups);
      }
      launch<precision, Term, Plain>(context.on_site_label, context, pass, hop, groups);
    });
  }
};

template <Family family, Precision precision>
const Kernels& family_kernels() {
  static const FamilyKernels<family, precision> kernels;
  return kernels;
}

}  // namespace kdslash
