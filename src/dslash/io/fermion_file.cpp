// Fermion fields as .npy arrays.
#include "fields/range.hpp"
#include "io/file_name.hpp"
#include "io/formats.hpp"

namespace kdslash::io {
namespace {

ArrayShape array_shape(FieldShape shape, int leading) {
  return {.slices = shape.slices,
          .inner = quark_shape(shape).spins == 1 ? std::vector{3} : std::vector{shape.spins, 3},
          .leading = leading};
}

SiteArray describe(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape, int leading) {
  return parse_header(comm, path, [&](const File& file) { return describe_npy(file, array_shape(shape, leading)); });
}

// Returns the largest real of the sites that the field holds, and likewise below.
double load_slice(FermionField& field, int slice, const Box& box, const Block& block, const SiteArray& array) {
  const int spins = field.shape().spins;
  const std::int64_t numbers = field.shape().numbers_per_slice();
  const std::int64_t step = array.number.bytes(), plane = block.plane_bytes();
  std::vector<Complex> values(volume(box.size) * numbers);
  Complex* next = values.data();
  double largest = 0;
  for_each_site(box.size, [&](const Coordinates& site) {
    const char* record = block.record(site);
    const StoredMatrix stored = array.order == SiteOrder::Natural
                                    ? StoredMatrix{record, 3 * step, step}
                                    : StoredMatrix{record + slice * step, plane, spins * plane};
    decode(array.number, stored, spins, next);
    const Coordinates x = box.global(site);
    const bool held = field.sites() != ((x[0] + x[1] + x[2] + x[3]) % 2 == 0 ? Sites::Odd : Sites::Even);
    for (int i = 0; held && i < numbers; ++i) {
      const Complex value = next[i];
      largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
      if (std::isfinite(value.real()) && std::isfinite(value.imag())) continue;
      refuse("the value at [", field.shape().slices > 1 ? concat(slice, ", ") : "", x[3], ", ", x[2], ", ", x[1], ", ",
             x[0], ", ", spins > 1 ? concat(i / 3, ", ") : "", i % 3, "] is not finite: ", value);
    }
    next += numbers;
  });
  for_each_run(box, local_box(field.lattice()), values, std::bind_front(&FermionField::write, field, slice));
  return largest;
}

// In C's order each slice is a plane of the file. In Fortran's each spin and colour is, and the slices lie together.
double load_array(FermionField& field, const File& file, const SiteArray& array, int number) {
  const FieldShape shape = field.shape();
  const bool c_order = array.order == SiteOrder::Natural;
  const int together = c_order ? 1 : shape.slices;
  double largest = 0;
  for (int first = 0; first < shape.slices; first += together) {
    for (const Box& box :
         chunks(local_box(field.lattice()), array.order, std::int64_t{together} * shape.numbers_per_slice())) {
      const Block block(file, array, box, number * shape.slices + first, c_order ? 1 : array.planes);
      for (int slice = first; slice < first + together; ++slice)
        largest = std::max(largest, load_slice(field, slice, box, block, array));
    }
  }
  return largest;
}

void read_array(std::span<FermionField> fields, int leading, const std::filesystem::path& path) {
  const Lattice& lattice = fields[0].lattice();
  const SiteArray array = describe(lattice.comm(), path, fields[0].shape(), leading);
  double largest = 0;
  on_all_ranks(lattice.comm(), path, [&] {
    if (array.extents != lattice.global())
      refuse("its extents are ", to_string(array.extents), ", but the lattice is ", to_string(lattice.global()),
             "; an array's axes run t, z, y, x");
    if (const int held = array.planes / fields[0].shape().slices; held < leading)
      refuse("it holds ", held, " fields, and not ", leading);
    const File file(path, File::Mode::Read);
    for (int i = 0; i < std::ssize(fields); ++i) largest = std::max(largest, load_array(fields[i], file, array, i));
  });
  require_in_range(all_reduce(lattice.comm(), largest, MPI_MAX), fields[0].precision(), path.string() + ": the array");
}

// Returns their number.
int require_one_shape(std::span<const FermionField> fields) {
  const auto alike = [&](const FermionField& field) {
    return field.shape() == fields[0].shape() && field.lattice().global() == fields[0].lattice().global() &&
           field.lattice().grid() == fields[0].lattice().grid();
  };
  if (fields.empty() || !std::ranges::all_of(fields, alike))
    throw Error("an array needs one or more fields of one shape and lattice");
  return static_cast<int>(fields.size());
}

void write_array(std::span<const FermionField> fields, int leading, const std::filesystem::path& path) {
  check_name(path, "npy");
  const FieldShape own = fields[0].shape();
  const ArrayShape shape = array_shape(own, leading);
  std::vector<Plane> planes;
  for (const FermionField& field : fields) {
    for (int slice = 0; slice < own.slices; ++slice)
      planes.push_back({field.lattice(), std::bind_front(&FermionField::read, field, slice)});
  }
  write_file(path, npy_encoding(fields[0].lattice().global(), shape), planes, own.numbers_per_slice());
}

}  // namespace
}  // namespace kdslash::io

namespace kdslash {

Extents fermion_file_extents(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape) {
  return io::describe(comm, path, shape, 0).extents;
}

int fermion_file_count(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape) {
  return io::describe(comm, path, shape, 1).planes / shape.slices;
}

void read_fermion(FermionField& field, const std::filesystem::path& path) { io::read_array({&field, 1}, 0, path); }

void read_fermions(std::span<FermionField> fields, const std::filesystem::path& path) {
  io::read_array(fields, io::require_one_shape(fields), path);
}

void write_fermion(const FermionField& field, const std::filesystem::path& path) {
  io::write_array({&field, 1}, 0, path);
}

void write_fermions(std::span<const FermionField> fields, const std::filesystem::path& path) {
  io::write_array(fields, io::require_one_shape(fields), path);
}

}  // namespace kdslash
