// Allocation of fermion fields, and everything that visits their sites by coordinates.
#include "algebra/spinor.hpp"
#include "fields/host_transfer.hpp"
#include "fields/random.hpp"
#include "fields/range.hpp"
#include "fields/site_access.hpp"

namespace kdslash {
namespace {

constexpr const char* handle = "a FermionField";

template <int count>
using Numbers = Vector<double, count>;

template <int count>
void write_sites(const FermionField& field, int slice, std::int64_t first, std::span<const std::complex<double>> host) {
  const std::int64_t sites = checked_sites(field.lattice(), first, host.size(), count);
  const View<Numbers<count>*> buffer(uninitialised("kdslash::fermion::buffer"), sites);
  upload(buffer.data(), host);
  const Box box(field.lattice());
  const SiteAccess<count> to(field);
  Kokkos::parallel_for(
      "kdslash::fermion::write", Range(0, sites),
      KOKKOS_LAMBDA(std::int64_t i) { to.store(box.point(first + i), slice, change_basis(buffer(i))); });
}

template <int count>
void read_sites(const FermionField& field, int slice, std::int64_t first, std::span<std::complex<double>> host) {
  const std::int64_t sites = checked_sites(field.lattice(), first, host.size(), count);
  const View<Numbers<count>*> buffer(uninitialised("kdslash::fermion::buffer"), sites);
  const Box box(field.lattice());
  const SiteAccess<count> from(field);
  Kokkos::parallel_for(
      "kdslash::fermion::read", Range(0, sites),
      KOKKOS_LAMBDA(std::int64_t i) { buffer(i) = change_basis(from.load(box.point(first + i), slice)); });
  download(host, buffer.data());
}

template <int count>
std::vector<std::complex<double>> gather_sites(const FermionField& field, std::span<const Coordinates> wanted) {
  const auto sites = local_sites(field.lattice(), wanted);
  const int slices = field.shape().slices;
  const View<Numbers<count>*> buffer("kdslash::fermion::buffer", sites.size() * slices);
  const Box box(field.lattice());
  const SiteAccess<count> from(field);
  Kokkos::parallel_for(
      "kdslash::fermion::gather", Range(0, static_cast<std::int64_t>(buffer.size())), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t site = sites(i / slices);
        if (site >= 0) buffer(i) = change_basis(from.load(box.point(site), static_cast<int>(i % slices)));
      });
  return merge_ranks(field.lattice(), buffer.data(), buffer.size() * count);
}

template <int count>
void randomise(const FermionField& field, std::uint64_t seed) {
  const Box box(field.lattice());
  const SiteAccess<count> to(field);
  for_each_site(
      "kdslash::fermion::random", field, field.shape().slices, KOKKOS_LAMBDA(const Point& p, int slice) {
        const RandomStream random(seed, box.global_site(p), slice);
        Numbers<count> value;
        KDSLASH_UNROLL
        for (int i = 0; i < count; ++i) value[i] = random.uniform_complex(i);
        to.store(p, slice, change_basis(value));
      });
}

template <int count>
void copy_sites(const FermionField& target, int to_slice, const FermionField& source, int from_slice, int slices) {
  const SiteAccess<count> to(target);
  const SiteAccess<count> from(source);
  for_each_site(
      "kdslash::fermion::copy", target, slices,
      KOKKOS_LAMBDA(const Point& p, int slice) { to.store(p, to_slice + slice, from.load(p, from_slice + slice)); });
}

template <int count>
double largest_of(const FermionField& field, int source, int sources) {
  const Box box(field.lattice());
  const SiteAccess<count> from(field);
  const int slices = field.shape().slices / sources;
  double result = 0;
  Kokkos::parallel_reduce(
      "kdslash::fermion::largest", Range(0, field.lattice().local_volume() * slices),
      KOKKOS_LAMBDA(std::int64_t i, double& largest) {
        const auto reals = to_reals(from.load(box.point(i / slices), source + sources * static_cast<int>(i % slices)));
        for (int k = 0; k < 2 * count; ++k) largest = larger(largest, nan_to_infinity(magnitude(reals[k])));
      },
      Kokkos::Max<double>(result));
  return result;
}

void require_slice(const FermionField& field, int slice) {
  if (slice >= 0 && slice < field.shape().slices) return;
  throw Error(concat("slice ", slice, " is not among the field's ", field.shape().slices));
}

void copy_slices(FermionField& to, int to_slice, const FermionField& from, int from_slice, int slices) {
  require_same_lattice(to.lattice(), from.lattice());
  if (to.shape().spins != from.shape().spins) throw Error("cannot copy between spinor and staggered fields");
  if (from.sites() != Sites::All && from.sites() != to.sites())
    throw Error("the field to copy lacks sites of its target");
  (to.shape().spins == 4 ? copy_sites<12> : copy_sites<3>)(to, to_slice, from, from_slice, slices);
}

}  // namespace

std::string_view name(Precision precision) {
  checked(precision, Precision::Half, "Precision");
  return precision == Precision::Double ? "double" : precision == Precision::Single ? "single" : "half";
}

Layout fermion_layout(const Lattice& lattice, int spins, Precision precision) {
  // A third neighbour must lie in the next cell at most.
  return {lattice, with_precision(precision, [&]<Precision stored>() { return simd_lanes<stored>; }),
          spins == 1 ? 4 : 2};
}

std::vector<int> parities_of(const FermionField& field) {
  if (field.sites() == Sites::All) return {0, 1};
  return {static_cast<int>(field.sites())};
}

void require_same_lattice(const Lattice& a, const Lattice& b) {
  int relation = MPI_UNEQUAL;
  MPI_Comm_compare(a.comm(), b.comm(), &relation);
  if (relation != MPI_IDENT && relation != MPI_CONGRUENT)
    throw Error("the lattices lie on different ranks, or on the same ranks in another order");
  bool same = a.global() == b.global() && a.grid() == b.grid();
  for (int axis = 0; axis < 4; ++axis) same = same && a.partitioned(axis) == b.partitioned(axis);
  if (same && a.options().places != b.options().places) throw Error("the lattices place their ranks differently");
  if (same) return;
  throw Error(concat("the lattices differ in extents, grid or partitions: ", to_string(a.global()), " on grid ",
                     to_string(a.grid()), " and ", to_string(b.global()), " on grid ", to_string(b.grid())));
}

FermionField::FermionField(const Lattice& lattice, FieldShape shape, Precision precision, Sites sites) {
  require_kokkos(handle);
  checked(precision, Precision::Half, "Precision");
  checked(sites, Sites::All, "Sites");
  if ((shape.spins != 1 && shape.spins != 4) || shape.slices < 1 || shape.slices > max_slices) {
    throw Error(
        concat("a field has 1 or 4 spins and 1 to ", max_slices, " slices, not ", shape.spins, " and ", shape.slices));
  }
  require_indexable(lattice, (shape.slices + 1) / 2);
  data_ = make_on_device<Data>(handle,
                               Data{lattice, shape, precision, fermion_layout(lattice, shape.spins, precision), {}});
  with_format(*this, [&]<Precision stored, int count>() {
    using Store = typename Fermions<stored, count>::Store;
    const std::int64_t bytes = (sites == Sites::All ? 2 : 1) * Store::bytes(data_->records());
    require_memory(lattice.comm(), static_cast<double>(bytes), "a fermion field");
    if (sites != Sites::Odd) data_->parities[0] = Store::allocate("kdslash::fermion::even", data_->records());
    if (sites != Sites::Even) data_->parities[1] = Store::allocate("kdslash::fermion::odd", data_->records());
  });
}

FermionField::FermionField(std::shared_ptr<Data> data) : data_(std::move(data)) {}

const FermionField::Data& FermionField::data() const { return held_on_device(data_, handle); }
const Lattice& FermionField::lattice() const { return data().lattice; }
FieldShape FermionField::shape() const { return data().shape; }
Precision FermionField::precision() const { return data().precision; }

Sites FermionField::sites() const { return !data().holds(1) ? Sites::Even : data().holds(0) ? Sites::All : Sites::Odd; }

std::int64_t FermionField::bytes() const {
  std::size_t packs = 0;
  for (const int parity : parities_of(*this)) packs += data().parities.at(parity).span();
  return static_cast<std::int64_t>(packs * sizeof(Pack));
}

FermionField FermionField::part(Sites wanted) const {
  if (checked(wanted, Sites::All, "Sites") == sites()) return *this;
  if (sites() != Sites::All) throw Error("the field does not hold the sites asked for");
  auto half = make_on_device<Data>(handle, data());
  half->parities.at(wanted == Sites::Even ? 1 : 0) = {};
  return FermionField(half);
}

void FermionField::write(int slice, std::int64_t first_site, std::span<const std::complex<double>> values) {
  require_slice(*this, slice);
  (shape().spins == 4 ? write_sites<12> : write_sites<3>)(*this, slice, first_site, values);
}

void FermionField::read(int slice, std::int64_t first_site, std::span<std::complex<double>> values) const {
  require_slice(*this, slice);
  (shape().spins == 4 ? read_sites<12> : read_sites<3>)(*this, slice, first_site, values);
}

std::vector<std::complex<double>> FermionField::gather(std::span<const Coordinates> sites) const {
  return (shape().spins == 4 ? gather_sites<12> : gather_sites<3>)(*this, sites);
}

std::complex<double> random_component(std::uint64_t seed, std::int64_t site, int slice, int component) {
  const Complex<double> z = RandomStream(seed, site, slice).uniform_complex(component);
  return {z.re, z.im};
}

void fill_random(FermionField& field, std::uint64_t seed) {
  (field.shape().spins == 4 ? randomise<12> : randomise<3>)(field, seed);
}

double largest_local_real(const FermionField& field, int source, int sources) {
  return (field.shape().spins == 4 ? largest_of<12> : largest_of<3>)(field, source, sources);
}

double largest_real(const FermionField& field, int source, int sources) {
  return all_reduce(field.lattice().comm(), largest_local_real(field, source, sources), MPI_MAX);
}

void clear(const Storage& storage) {
  Pack* const packs = storage.data();
  Kokkos::parallel_for(
      "kdslash::clear", Range(0, static_cast<std::int64_t>(storage.span())),
      KOKKOS_LAMBDA(std::int64_t i) { packs[i] = {}; });
}

void fill_zero(FermionField& field) {
  for (const int parity : parities_of(field)) clear(field.data().parities.at(parity));
}

void copy(FermionField& to, const FermionField& from) {
  if (to.shape().slices != from.shape().slices)
    throw Error("cannot copy between fields with different numbers of slices");
  copy_slices(to, 0, from, 0, to.shape().slices);
}

void copy_slice(FermionField& to, int to_slice, const FermionField& from, int from_slice) {
  require_slice(to, to_slice);
  require_slice(from, from_slice);
  copy_slices(to, to_slice, from, from_slice, 1);
}

}  // namespace kdslash
