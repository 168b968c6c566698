// The D of a pass, as the interior hop, the exterior hop or none.
// Each numbers its work as items, slices fastest, turns an item into a Site, and evaluates that.
#pragma once

#include "halo/face_packer.hpp"
#include "operators/kernels/stencils.hpp"

namespace kdslash {

// All legs, from the rank's own field, with no branch: a leg that leaves the rank wraps around, and its weight is the
// boundary sign, or zero where the exterior pass will supply it. `with_phases` allows complex factors too: a GPU has
// kernels of their own for those, and a host takes a branch. Shared links take them in any case.
template <Precision precision, int width, class Stencil, bool with_phases>
class InteriorHop {
  using Spin = typename Stencil::Spin;
  using Real = Lanes<Scalar<precision>, width>;
  using Value = Vector<Real, Spin::count>;
  using Input = Fermions<precision, Spin::count>;

 public:
  static constexpr int lanes = width;
  static constexpr const char* name = "interior";
  static constexpr bool shares = SharesLinks<Stencil>;
  static constexpr bool phased = with_phases;
  static constexpr int link_reals = decltype(Stencil::links)::compiled_reals;
  using Shared = SharedLegs<Real>;

  InteriorHop(const PassContext& context, const Pass& pass, const Blocking& blocking)
      : stencil_(context, pass), in_(pass.in), order_(context.layout, context.slices, pass.parity, blocking) {
    for (int number = 0; number < Stencil::legs; ++number) plan_route(context, number);
  }

  KDSLASH_INLINE int items() const { return order_.items(); }
  KDSLASH_INLINE Site site(int item) const { return order_.site(item); }

  KDSLASH_STAGE Value operator()(const Site& site) const {
    Value sum = zeros<Real, Spin::count>();
    add_legs(sum, site, std::make_integer_sequence<int, Stencil::legs>());
    return sum;
  }

  // Fills team scratch for the sites that have these items.
  KDSLASH_INLINE void share(const Team& team, Shared* shared, int first, int items) const {
    share_out(team, 8 * order_.slices().quotient(items), [&](int i) {
      const int number = i & 7;
      const Site site = order_.first_slice(order_.slices().quotient(first) + (i >> 3));
      const Step step = follow(number, site);
      auto link = times(step.weight, stencil_.links.template load<lanes>(step.links, stencil_.leg(number).side()));
      if (any_phase_ && step.wraps) link = times(phases_[number], link);
      Shared& own = shared[i >> 3];
      own.slots[number].link = {link};
      own.neighbours[number] = step.neighbour;
      if (number == 0) own.group = site.place.group;
    });
  }

  // After share and a barrier, for an item of the team.
  KDSLASH_INLINE Site site(const Shared* shared, int item) const {
    const int slice = order_.slices().take(item);
    return {.point = {}, .place = {shared[item].group, slice, 0}, .shared = shared + item};
  }

 private:
  // How one leg finds its neighbour. `inner` serves the coordinates from `first` to `first + span`, and `wrapped` those
  // where the leg leaves the cell.
  struct Route {
    struct Way {
      int distance;  // in records; along x, where sites of one parity alternate, in sites
      Real weight;
    };
    int first;
    unsigned span;
    Way inner;
    Way wrapped;
    LaneShift shift;
  };

  template <int... numbers>
  KDSLASH_INLINE void add_legs(Value& sum, const Site& site, std::integer_sequence<int, numbers...> /*legs*/) const {
    (add<numbers>(sum, site), ...);
  }

  // A Route from one site.
  struct Step {
    int neighbour;
    int links;
    Real weight;
    bool wraps;
  };

  KDSLASH_INLINE Step follow(int number, const Site& site) const {
    const int axis = stencil_.leg(number).axis;
    const Route& route = routes_[number];
    const bool wraps = static_cast<unsigned>(site.point[axis] - route.first) >= route.span;
    const int distance = wraps ? route.wrapped.distance : route.inner.distance;
    const int offset = axis == 0 ? ((distance + (site.point.x & 1)) >> 1) * in_.slices() * lanes : distance;
    const int own = site.place.group * lanes;
    return {.neighbour = in_.index(site.place) + offset,
            .links = axis == 3 && !wraps ? stencil_.links.inner_time_index(own) : own,
            .weight = wraps ? route.wrapped.weight : route.inner.weight,
            .wraps = wraps};
  }

  KDSLASH_INLINE Step recall(int number, const Site& site) const {
    return {static_cast<const Shared*>(site.shared)->neighbours[number] + site.place.slice, 0, broadcast<Real>(1),
            false};
  }

  template <int number>
  KDSLASH_INLINE void add(Value& sum, const Site& site) const {
    const Step step = shares ? recall(number, site) : follow(number, site);
    const LaneShift shift = step.wraps ? routes_[number].shift : LaneShift{};
    if constexpr (Input::Store::template in_place<lanes>) {
      // A copy would not fit a host's registers.
      Value spare;
      add<number>(sum, site, step, in_.template view<lanes>(step.neighbour, shift, spare), step.weight);
    } else {
      const auto psi = Input::template decode<lanes, true>(in_.template fetch<lanes>(step.neighbour, shift));
      add<number>(sum, site, step, psi.value, step.weight * psi.scale);
    }
  }

  template <int number>
  KDSLASH_INLINE void add(Value& sum, const Site& site, const Step& step, const Value& psi, const Real& weight) const {
    auto face = Spin::template project<Input::Store::bias>(stencil_.leg(number).projector, psi);
    if constexpr (phased) {
      if (DeviceTraits::gpu || (any_phase_ && step.wraps))
        face = times(step.wraps ? phases_[number] : Complex<Real>{broadcast<Real>(1), Real{}}, face);
    }
    add_leg<phased>(sum, stencil_, number, site, step.links, weight, face);
    if constexpr (lanes > 1 && Spin::count > 3) keep_in_memory(sum);
    if constexpr ((number + 1) % (Spin::count > 3 ? 2 : 4) == 0) settle<Spin::count>(sum);
  }

  void plan_route(const PassContext& context, int number) {
    const auto [projector, axis, step] = stencil_.leg(number);
    const Layout& layout = context.layout;
    const Point unit = Point{}.with(axis, 1);
    const int stride = axis == 0 ? 1 : natural_index(unit, layout.cell) / 2 * context.slices * lanes;
    const int extent = layout.cell[axis];
    const int lane_stride = natural_index(unit, layout.cells);

    // Only the lanes in the outermost cells leave the rank.
    using T = Scalar<precision>;
    const T scale = static_cast<T>(context.weight(axis) * link_scale(stencil_, number));
    const auto edge = context.faces.active(axis) ? 0 : context.edge_factor(stencil_.leg(number).side());
    const bool real = edge.imag() == 0;
    const auto on_edge = [&](double there, double elsewhere) {
      Array<T, lanes> values;
      for (int lane = 0; lane < lanes; ++lane) {
        const bool outermost = natural_point(lane, layout.cells)[axis] == (step > 0 ? layout.cells[axis] - 1 : 0);
        values[lane] = static_cast<T>(outermost ? there : elsewhere);
      }
      return kdslash::bit_cast<Real>(values);
    };
    if constexpr (phased || shares) phases_[number] = {on_edge(real ? 1 : edge.real(), 1), on_edge(edge.imag(), 0)};
    any_phase_ = any_phase_ || !real;
    routes_[number] = {.first = std::max(-step, 0),
                       .span = static_cast<unsigned>(extent - std::abs(step)),
                       .inner = {step * stride, broadcast<Real>(scale)},
                       .wrapped = {(step + (step > 0 ? -extent : extent)) * stride,
                                   on_edge(real ? edge.real() * scale : scale, scale)},
                       .shift = {(layout.cells[axis] - 1) * lane_stride, step > 0 ? lane_stride : -lane_stride}};
  }

  Stencil stencil_;
  Input in_;
  SiteOrder order_;
  Array<Route, Stencil::legs> routes_;
  Array<Complex<Real>, phased || shares ? Stencil::legs : 1> phases_ = {};  // of the wrapped ways
  bool any_phase_ = false;
};

// The legs that leave the rank, from the ghost faces. One item has all such legs of its site.
template <Precision precision, int width, class Stencil>
class ExteriorHop {
  using Spin = typename Stencil::Spin;
  using T = Scalar<precision>;
  using Real = Lanes<T, width>;
  using Value = Vector<Real, Spin::count>;

 public:
  static constexpr int lanes = width;
  static constexpr const char* name = "exterior";
  static constexpr bool adds_to_out = true;
  static constexpr bool shares = false;
  static constexpr int link_reals = 0;

  ExteriorHop(const PassContext& context, const Pass& pass)
      : stencil_(context, pass),
        ghosts_(*context.exchange, &Exchange::ghost, context.face_precision),
        layout_(context.layout),
        faces_(context.faces),
        slices_(context.slices),
        parity_(pass.parity),
        forward_(factors(context, 0)),
        backward_(factors(context, 1)) {}

  KDSLASH_INLINE int items() const { return faces_.boundary_sites() * slices_.value(); }

  KDSLASH_INLINE Site site(int item) const {
    const int slice = slices_.take(item);
    Point p;
    const bool owned = faces_.boundary_site(item, parity_, p);
    return {p, layout_.place(p, slice), owned};
  }

  KDSLASH_STAGE Value operator()(const Site& site) const {
    Value sum = zeros<Real, Spin::count>();
    unsigned leaving = 0;
    KDSLASH_UNROLL
    for (int number = 0; number < Stencil::legs; ++number) {
      const Leg leg = stencil_.leg(number);
      leaving |= faces_.leaves(site.point, leg.axis, leg.step) ? 1U << number : 0;
    }
    // The threads of a warp take their first legs together, whichever those are, then their second.
    KDSLASH_ROLLED
    for (; leaving != 0; leaving &= leaving - 1) {
      const int number = lowest_bit(leaving);
      const Leg leg = stencil_.leg(number);
      const int index = faces_.index(site.point, leg.axis, leg.step) * slices_.value() + site.place.slice;
      const auto psi = ghosts_.load(leg.side(), index);
      const Complex<T> edge = leg.step > 0 ? forward_[leg.axis] : backward_[leg.axis];
      add_leg<true>(sum, stencil_, number, site, site.place.group * layout_.lanes + site.place.lane,
                    Real(link_scale(stencil_, number) * psi.scale), times(convert<Real>(edge), psi.value));
    }
    return sum;
  }

 private:
  static PerAxis<Complex<T>> factors(const PassContext& context, int sense) {
    const auto along = [&](int axis) {
      return to_kernel<T>(context.weight(axis) * context.edge_factor(2 * axis + sense));
    };
    return {along(0), along(1), along(2), along(3)};
  }

  Stencil stencil_;
  FaceBuffers<precision, Spin::face_count, lanes> ghosts_;
  Layout layout_;
  Faces faces_;
  Divisor slices_;
  int parity_;
  PerAxis<Complex<T>> forward_;
  PerAxis<Complex<T>> backward_;
};

template <Precision precision, int width, int count>
class NoHop {
 public:
  static constexpr int lanes = width;
  static constexpr const char* name = "on_site";
  static constexpr bool shares = false;
  static constexpr int link_reals = 0;

  NoHop(const PassContext& context, const Pass& pass)
      : in_(pass.in), slices_(context.slices), items_(context.layout.groups * context.slices) {}

  KDSLASH_INLINE int items() const { return items_; }

  KDSLASH_INLINE Site site(int item) const {
    const int slice = slices_.take(item);
    return {{}, {item, slice, 0}};
  }

  KDSLASH_INLINE auto operator()(const Site& site) const { return in_.template load<lanes>(in_.index(site.place)); }

 private:
  Fermions<precision, count> in_;
  Divisor slices_;
  int items_;
};

}  // namespace kdslash
