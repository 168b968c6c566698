// Allocation of fermion fields, and everything that visits their sites by coordinates.
#include "algebra/spinor.hpp"
#include "fields/host_transfer.hpp"
#include "fields/random.hpp"
#include "fields/range.hpp"
#include "fields/site_access.hpp"

namespace kdslash {
namespace {

constexpr const char* handle = "a FermionField";

// Single numbers of a field, in the DeGrand-Rossi basis, and a record at a time.
template <int count>
struct Components {
  SiteAccess<count> field;
  int slices;
  int numbers;  // of a slice

  explicit Components(const FermionField& of)
      : field(of), slices(of.shape().slices), numbers(of.shape().numbers_per_slice()) {}

  // Sets each number n of a slice to value(n).
  template <class Value>
  KDSLASH_INLINE void set(const Point& p, int slice, const Value& value) const {
    for (int first = 0; first < numbers; first += count, slice += slices) {
      Vector<double, count> record;
      KDSLASH_UNROLL
      for (int i = 0; i < count; ++i) record[i] = first + i < numbers ? value(first + i) : Complex<double>{};
      field.store(p, slice, change_basis(record));
    }
  }

  KDSLASH_INLINE void get(const Point& p, int slice, Complex<double>* values) const {
    for (int first = 0; first < numbers; first += count, slice += slices) {
      const auto record = change_basis(field.load(p, slice));
      KDSLASH_UNROLL
      for (int i = 0; i < count; ++i) {
        if (first + i < numbers) values[first + i] = record[i];
      }
    }
  }
};

template <int count>
void write_sites(const FermionField& field, int slice, std::int64_t first, std::span<const std::complex<double>> host) {
  const Components<count> to(field);
  const std::int64_t sites = checked_sites(field.lattice(), first, host.size(), to.numbers);
  const View<Complex<double>*> buffer(uninitialised("kdslash::fermion::buffer"), host.size());
  upload(buffer.data(), host);
  const Box box(field.lattice());
  Kokkos::parallel_for(
      "kdslash::fermion::write", Range(0, sites), KOKKOS_LAMBDA(std::int64_t i) {
        to.set(box.point(first + i), slice, [&](int n) { return buffer(i * to.numbers + n); });
      });
}

template <int count>
void read_sites(const FermionField& field, int slice, std::int64_t first, std::span<std::complex<double>> host) {
  const Components<count> from(field);
  const std::int64_t sites = checked_sites(field.lattice(), first, host.size(), from.numbers);
  const View<Complex<double>*> buffer(uninitialised("kdslash::fermion::buffer"), host.size());
  const Box box(field.lattice());
  Kokkos::parallel_for(
      "kdslash::fermion::read", Range(0, sites),
      KOKKOS_LAMBDA(std::int64_t i) { from.get(box.point(first + i), slice, &buffer(i * from.numbers)); });
  download(host, buffer.data());
}

template <int count>
std::vector<std::complex<double>> gather_sites(const FermionField& field, std::span<const Coordinates> wanted) {
  const auto sites = local_sites(field.lattice(), wanted);
  const Components<count> from(field);
  const View<Complex<double>*> buffer("kdslash::fermion::buffer", sites.size() * from.slices * from.numbers);
  const Box box(field.lattice());
  Kokkos::parallel_for(
      "kdslash::fermion::gather", Range(0, std::ssize(wanted) * from.slices), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t site = sites(i / from.slices);
        if (site >= 0) from.get(box.point(site), static_cast<int>(i % from.slices), &buffer(i * from.numbers));
      });
  return merge_ranks(field.lattice(), buffer.data(), buffer.size());
}

template <int count>
void randomise(const FermionField& field, std::uint64_t seed) {
  const Box box(field.lattice());
  const Components<count> to(field);
  for_each_site(
      "kdslash::fermion::random", field, to.slices, KOKKOS_LAMBDA(const Point& p, int slice) {
        const RandomStream random(seed, box.global_site(p), slice);
        to.set(p, slice, [&](int n) { return random.uniform_complex(n); });
      });
}

template <int count>
void negate_lower_spins(const FermionField& field) {
  const SiteAccess<count> access(field);
  const FieldShape shape = field.shape();
  const int half = shape.numbers_per_slice() / 2;
  for_each_site(
      "kdslash::fermion::gamma5", field, field.data().stored_slices(), KOKKOS_LAMBDA(const Point& p, int slice) {
        auto record = change_basis(access.load(p, slice));
        KDSLASH_UNROLL
        for (int i = 0; i < count; ++i) {
          if (shape.spins == 1 ? parity_of(p) == 1 : slice / shape.slices * count + i >= half) record[i] = -record[i];
        }
        access.store(p, slice, change_basis(record));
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
  const int slices = field.data().stored_slices() / sources;
  return max_over(
      "kdslash::fermion::largest", field.lattice().local_volume() * slices, KOKKOS_LAMBDA(std::int64_t i) {
        return largest_real(from.load(box.point(i / slices), source + sources * static_cast<int>(i % slices)));
      });
}

void require_slice(const FermionField& field, int slice) {
  if (slice >= 0 && slice < field.shape().slices) return;
  throw Error(concat("slice ", slice, " is not among the field's ", field.shape().slices));
}

void copy_slices(FermionField& to, int to_slice, const FermionField& from, int from_slice, int slices) {
  require_same_lattice(to.lattice(), from.lattice());
  if (to.shape().spins != from.shape().spins || to.shape().colours != from.shape().colours)
    throw Error("cannot copy between fields of different spins or colours, such as spinor and staggered ones");
  if (from.sites() != Sites::All && from.sites() != to.sites())
    throw Error("the field to copy lacks sites of its target");
  for (int part = 0; part < to.data().parts(); ++part)
    (is_spinor(to) ? copy_sites<12> : copy_sites<3>)(to, to_slice + part * to.shape().slices, from,
                                                     from_slice + part * from.shape().slices, slices);
}

}  // namespace

std::string_view name(Precision precision) {
  checked(precision, Precision::Half, "Precision");
  return precision == Precision::Double ? "double" : precision == Precision::Single ? "single" : "half";
}

Layout fermion_layout(const Geometry& geometry, Precision precision) {
  return {geometry, with_precision(precision, [&]<Precision stored>() { return simd_lanes<stored>; })};
}

int vector_bytes_used(const Geometry& geometry, Precision precision) {
  const int lanes = fermion_layout(geometry, precision).lanes;
  return lanes == 1 ? 0 : lanes * (precision == Precision::Double ? 8 : 4);
}

std::span<const int> parities_of(const FermionField& field) {
  static constexpr std::array both = {0, 1};
  return field.sites() == Sites::All ? std::span<const int>(both)
                                     : std::span(both).subspan(static_cast<int>(field.sites()), 1);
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
  constexpr int most = 1024;
  if (std::min({shape.spins, shape.colours, shape.slices}) < 1 || std::max(shape.spins, shape.colours) > most ||
      shape.slices > max_slices) {
    throw Error(concat("a field has 1 to ", most, " spins and colours and 1 to ", max_slices, " slices, not ",
                       shape.spins, ", ", shape.colours, " and ", shape.slices));
  }
  data_ = make_on_device<Data>(handle,
                               Data{lattice, shape, precision, fermion_layout(geometry_of(lattice), precision), {}});
  require_indexable(lattice, (data_->stored_slices() + 1) / 2);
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
  (is_spinor(*this) ? write_sites<12> : write_sites<3>)(*this, slice, first_site, values);
}

void FermionField::read(int slice, std::int64_t first_site, std::span<std::complex<double>> values) const {
  require_slice(*this, slice);
  (is_spinor(*this) ? read_sites<12> : read_sites<3>)(*this, slice, first_site, values);
}

std::vector<std::complex<double>> FermionField::gather(std::span<const Coordinates> sites) const {
  return (is_spinor(*this) ? gather_sites<12> : gather_sites<3>)(*this, sites);
}

std::complex<double> random_component(std::uint64_t seed, std::int64_t site, int slice, int component) {
  const Complex<double> z = RandomStream(seed, site, slice).uniform_complex(component);
  return {z.re, z.im};
}

void fill_random(FermionField& field, std::uint64_t seed) {
  (is_spinor(field) ? randomise<12> : randomise<3>)(field, seed);
}

double largest_local_real(const FermionField& field, int source, int sources) {
  return (is_spinor(field) ? largest_of<12> : largest_of<3>)(field, source, sources);
}

double largest_real(const FermionField& field, int source, int sources) {
  return all_reduce(field.lattice().comm(), largest_local_real(field, source, sources), MPI_MAX);
}

void apply_gamma5(FermionField& field) {
  if (field.shape().spins > 1 && field.shape().spins % 2 != 0) throw Error("gamma5 needs one spin, or an even number");
  (is_spinor(field) ? negate_lower_spins<12> : negate_lower_spins<3>)(field);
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
