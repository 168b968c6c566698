// Lattices, links and clover terms.
#include "c/calls.hpp"
#include "gauge/stored_signs.hpp"
#include "kdslash/runtime.hpp"

using namespace kdslash;
using namespace kdslash::c;

namespace {

Extents extents_of(const int* four) { return {four[0], four[1], four[2], four[3]}; }

std::vector<UserArray> link_arrays(const Lattice& lattice, const kds_array* arrays, int count) {
  if (count != 1 && count != 4) throw Error(concat("links come in 1 array or in 4, and not in ", count));
  return mapped(std::span(&given(arrays, "the arrays"), count), [&](const kds_array& array) {
    if (sites_of(array) != Sites::All) throw Error("an array of links must hold all sites");
    return count == 1 ? described(array, lattice, 1, {4, 3, 3}) : described(array, lattice, 1, {3, 3});
  });
}

kds_status derive(kds_gauge** made, const kds_gauge* gauge, const std::function<void()>& check,
                  const std::function<GaugeField(const GaugeField&)>& step) {
  clear_place(made);
  return guarded([&] {
    agree_on(gauge, "the gauge field", [&] {
      given(made, "the place for the links");
      if (check) check();
    });
    *made = new kds_gauge{*gauge, step(gauge->gauge)};
  });
}

}  // namespace

kds_status kds_lattice_create(kds_lattice** made, MPI_Comm comm, const int extents[4], const int grid[4],
                              const int place[4], kds_options options) {
  clear_place(made);
  return guarded([&] {
    const Handle handle = {ranks_of(comm)};
    LatticeOptions own;
    agree_on(&handle, "", [&] {
      given(made, "the place for the lattice");
      given(extents, "the extents");
      Keywords keywords = keywords_of(options);
      own = keywords.take<LatticeOptions>();
      keywords.finish();
      if (grid != nullptr) own.grid = extents_of(grid);
    });
    require_same(comm, {place != nullptr ? "a place" : "no place"});
    if (place != nullptr) {
      own.places.resize(ranks_in(comm));
      watched(MPI_Allgather, place, 4, MPI_INT, own.places.data(), 4, MPI_INT, comm);
    }
    *made = new kds_lattice{handle, Lattice(comm, extents_of(extents), own)};
  });
}

kds_status kds_lattice_part(const kds_lattice* lattice, int extents[4], int origin[4]) {
  return guarded([&] {
    agree_on(lattice, "the lattice", [&] {
      std::ranges::copy(lattice->lattice.local(), &given(extents, "the place for the extents"));
      std::ranges::copy(lattice->lattice.origin(), &given(origin, "the place for the origin"));
    });
  });
}

kds_status kds_gauge_create(kds_gauge** made, const kds_lattice* lattice, const kds_array* arrays, int count,
                            kds_options options) {
  clear_place(made);
  return guarded([&] {
    ReadOptions phases;
    agree_on(lattice, "the lattice", [&] {
      given(made, "the place for the links");
      Keywords keywords = keywords_of(options);
      phases = keywords.read_options();
      keywords.finish();
      if (phases.tile != ReadOptions().tile) throw Error("tile repeats the links of a file, and not of an array");
    });
    require_same_values(*lattice->ranks, phases);
    GaugeField gauge(lattice->lattice);
    agree_on(lattice, "", [&] { copy_in(gauge, link_arrays(lattice->lattice, arrays, count)); });
    fence();
    settle_signs(gauge, phases, "the links of the array");
    *made = new kds_gauge{*lattice, gauge};
  });
}

kds_status kds_gauge_read(kds_gauge** made, const kds_lattice* lattice, const char* path, kds_options options) {
  clear_place(made);
  return guarded([&] {
    ReadOptions reading;
    agree_on(lattice, "the lattice", [&] {
      given(made, "the place for the links");
      given(path, "the path");
      Keywords keywords = keywords_of(options);
      reading = keywords.read_options();
      keywords.finish();
    });
    *made = new kds_gauge{*lattice, read_gauge(lattice->lattice, path, reading)};
  });
}

kds_status kds_gauge_store(const kds_gauge* gauge, const kds_array* arrays, int count) {
  return guarded([&] {
    agree_on(gauge, "the gauge field",
             [&] { copy_out(link_arrays(gauge->gauge.lattice(), arrays, count), gauge->gauge); });
    fence();
  });
}

kds_status kds_gauge_plaquettes(const kds_gauge* gauge, double planes[6]) {
  return guarded([&] {
    agree_on(gauge, "the gauge field", [&] { given(planes, "the place for the plaquettes"); });
    std::ranges::copy(measure(gauge->gauge).plane_plaquettes, planes);
  });
}

kds_status kds_gauge_fatten(kds_gauge** made, const kds_gauge* gauge, const double weights[5]) {
  return derive(
      made, gauge, [&] { given(weights, "the weights"); },
      [&](const GaugeField& thin) {
        return fattened(thin, {weights[0], weights[1], weights[2], weights[3], weights[4]});
      });
}

kds_status kds_gauge_lengthen(kds_gauge** made, const kds_gauge* gauge, double weight) {
  return derive(made, gauge, nullptr, [&](const GaugeField& thin) { return lengthened(thin, weight); });
}

kds_status kds_gauge_unitarise(kds_gauge** made, const kds_gauge* gauge) {
  return derive(made, gauge, nullptr, unitarised);
}

kds_status kds_clover_create(kds_clover** made, const kds_lattice* lattice, const kds_array* packed, double factor) {
  clear_place(made);
  return guarded([&] {
    UserArray array;
    agree_on(lattice, "the lattice", [&] {
      given(made, "the place for the clover term");
      array = described(given(packed, "the array"), lattice->lattice, 1, {36});
    });
    *made = new kds_clover{*lattice, OwnClover(lattice->lattice, array, factor)};
  });
}

void kds_lattice_free(kds_lattice* lattice) { delete lattice; }
void kds_gauge_free(kds_gauge* gauge) { delete gauge; }
void kds_clover_free(kds_clover* clover) { delete clover; }
