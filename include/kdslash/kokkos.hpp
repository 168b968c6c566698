// Moves fields to and from a program's Kokkos Views. This is the one header that includes Kokkos: link to
// kdslash::kokkos for it.
#pragma once

#include <Kokkos_Core.hpp>

#include "kdslash/array.hpp"

namespace kdslash {

// Makes the later work of `later` wait for what `earlier` has queued, without stopping the host on CUDA or HIP.
// The library queues its own work on the default instance.
void order_after(const Kokkos::DefaultExecutionSpace& later, const Kokkos::DefaultExecutionSpace& earlier);

// A View of complex floats or doubles, in any strided layout, with the indices of a UserArray.
template <class View>
UserArray array_of(const View& view, SiteOrdering ordering = SiteOrdering::Natural,
                   GammaBasis basis = GammaBasis::DeGrandRossi) {
  using Number = typename View::non_const_value_type;
  using Real = typename Number::value_type;
  static_assert(sizeof(Number) == 2 * sizeof(Real) && (std::is_same_v<Real, float> || std::is_same_v<Real, double>),
                "the View must hold complex floats or doubles");
  using Access = Kokkos::SpaceAccessibility<Kokkos::DefaultExecutionSpace, typename View::memory_space>;
  UserArray array = {.data = const_cast<Number*>(view.data()),
                     .precision = std::is_same_v<Real, float> ? Precision::Single : Precision::Double,
                     .ordering = ordering,
                     .on_host = !Access::accessible,
                     .basis = basis};
  for (int index = 0; index < static_cast<int>(View::traits::dimension::rank); ++index) {
    array.extents.push_back(static_cast<std::int64_t>(view.extent(index)));
    array.strides.push_back(static_cast<std::int64_t>(view.stride(index)));
  }
  return array;
}

// Each acts as if it were queued on `space`. A Field is a FermionField or a GaugeField.

template <class Field, class View>
void copy_in(const Kokkos::DefaultExecutionSpace& space, Field& to, const View& from,
             SiteOrdering ordering = SiteOrdering::Natural, GammaBasis basis = GammaBasis::DeGrandRossi) {
  order_after({}, space);
  copy_in(to, array_of(from, ordering, basis));
  order_after(space, {});
}

template <class View, class Field>
void copy_out(const Kokkos::DefaultExecutionSpace& space, const View& to, const Field& from,
              SiteOrdering ordering = SiteOrdering::Natural, GammaBasis basis = GammaBasis::DeGrandRossi) {
  static_assert(!std::is_const_v<typename View::value_type>, "the View must be writable");
  order_after({}, space);
  copy_out(array_of(to, ordering, basis), from);
  order_after(space, {});
}

}  // namespace kdslash
