// Fermion fields as .npy arrays.
#include "fields/range.hpp"
#include "io/file_name.hpp"
#include "io/formats.hpp"

namespace kdslash::io {
namespace {

ArrayShape array_shape(FieldShape shape) {
  return {.slices = shape.slices,
          .inner = quark_shape(shape).spins == 1 ? std::vector{3} : std::vector{shape.spins, 3}};
}

NpyLayout describe(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape) {
  return parse_header(comm, path, [&](const File& file) { return describe_npy(file, array_shape(shape)); });
}

// In bytes, from a site's record to the first number of a slice, and from there to the next spin and colour.
struct Strides {
  std::int64_t start;
  std::int64_t spin;
  std::int64_t colour;
};

// Returns the largest real of the sites that the field holds, and likewise below.
double load_slice(FermionField& field, int slice, const Box& box, Block& block, NumberType number, Strides strides) {
  const int spins = field.shape().spins;
  const std::int64_t numbers = field.shape().numbers_per_slice();
  std::vector<Complex> values(volume(box.size) * numbers);
  Complex* next = values.data();
  double largest = 0;
  for_each_site(box.size, [&](const Coordinates& site) {
    Coordinates x = site;
    for (int axis = 0; axis < 4; ++axis) x[axis] += box.origin[axis];
    const bool held = field.sites() != ((x[0] + x[1] + x[2] + x[3]) % 2 == 0 ? Sites::Odd : Sites::Even);
    for (int spin = 0; spin < spins; ++spin, next += 3) {
      decode(number, block.record(site) + strides.start + spin * strides.spin, strides.colour, {next, 3});
      for (int colour = 0; held && colour < 3; ++colour) {
        const Complex value = next[colour];
        largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
        if (std::isfinite(value.real()) && std::isfinite(value.imag())) continue;
        refuse("the value at [", field.shape().slices > 1 ? concat(slice, ", ") : "", x[3], ", ", x[2], ", ", x[1],
               ", ", x[0], ", ", spins > 1 ? concat(spin, ", ") : "", colour, "] is not finite: ", value);
      }
    }
  });
  for (const Run& run : runs(field.lattice(), box))
    field.write(slice, run.local_site, std::span(values).subspan(run.box_site * numbers, run.sites * numbers));
  return largest;
}

// In C's order each slice is a plane of the file. In Fortran's each spin and colour is, and the slices lie together.
double load_array(FermionField& field, const File& file, const NpyLayout& layout) {
  const FieldShape shape = field.shape();
  const std::int64_t step = layout.number.bytes();
  const bool c_order = layout.array.order == SiteOrder::Natural;
  const int together = c_order ? 1 : shape.slices;
  double largest = 0;
  for (int first = 0; first < shape.slices; first += together) {
    for (const Box& box :
         chunks(local_box(field.lattice()), layout.array.order, std::int64_t{together} * shape.numbers_per_slice())) {
      Block block(layout.array, box, first, c_order ? 1 : layout.array.planes);
      block.read(file);
      const std::int64_t plane = block.plane_bytes();
      for (int i = 0; i < together; ++i) {
        const Strides strides = c_order ? Strides{0, 3 * step, step} : Strides{i * step, plane, shape.spins * plane};
        largest = std::max(largest, load_slice(field, first + i, box, block, layout.number, strides));
      }
    }
  }
  return largest;
}

void store_slices(const FermionField& field, const File& file, std::int64_t offset) {
  const std::int64_t numbers = field.shape().numbers_per_slice();
  const SiteArray array = {.offset = offset,
                           .extents = field.lattice().global(),
                           .record_bytes = numbers * NumberType{}.bytes(),
                           .planes = field.shape().slices};
  const auto list = chunks(local_box(field.lattice()), array.order, numbers);
  std::vector<Complex> values;
  for (int slice = 0; slice < array.planes; ++slice) {
    for (const Box& box : list) {
      values.resize(volume(box.size) * numbers);
      for (const Run& run : runs(field.lattice(), box))
        field.read(slice, run.local_site, std::span(values).subspan(run.box_site * numbers, run.sites * numbers));
      Block block(array, box, slice, 1);
      encode(values, std::endian::little, block.record({}));
      block.write(file);
    }
  }
}

void write_array(std::span<const FermionField> fields, int leading, const std::filesystem::path& path) {
  check_name(path, "npy");
  const Lattice& lattice = fields[0].lattice();
  const FieldShape own = fields[0].shape();
  ArrayShape shape = array_shape(own);
  shape.leading = leading;
  const std::string header = npy_header(lattice.global(), shape);
  const std::int64_t bytes = lattice.global_volume() * own.slices * own.numbers_per_slice() * NumberType{}.bytes();
  const auto body = [&](const File& file) {
    for (int i = 0; i < std::ssize(fields); ++i) store_slices(fields[i], file, std::ssize(header) + i * bytes);
  };
  write_file(lattice.comm(), path, {.body = body, .frame = [&](const File& file) { file.write(0, header); }});
}

}  // namespace
}  // namespace kdslash::io

namespace kdslash {

Extents fermion_file_extents(MPI_Comm comm, const std::filesystem::path& path, FieldShape shape) {
  return io::describe(comm, path, shape).array.extents;
}

void read_fermion(FermionField& field, const std::filesystem::path& path) {
  const Lattice& lattice = field.lattice();
  const io::NpyLayout layout = io::describe(lattice.comm(), path, field.shape());
  double largest = 0;
  io::on_all_ranks(lattice.comm(), path, [&] {
    if (layout.array.extents != lattice.global())
      io::refuse("its extents are ", to_string(layout.array.extents), ", but the lattice is ",
                 to_string(lattice.global()), "; an array's axes run t, z, y, x");
    largest = io::load_array(field, io::File(path, io::File::Mode::Read), layout);
  });
  require_in_range(all_reduce(lattice.comm(), largest, MPI_MAX), field.precision(), path.string() + ": the array");
}

void write_fermion(const FermionField& field, const std::filesystem::path& path) {
  io::write_array({&field, 1}, 0, path);
}

void write_fermions(std::span<const FermionField> fields, const std::filesystem::path& path) {
  const auto alike = [&](const FermionField& field) {
    return field.shape() == fields[0].shape() && field.lattice().global() == fields[0].lattice().global() &&
           field.lattice().grid() == fields[0].lattice().grid();
  };
  if (fields.empty() || !std::ranges::all_of(fields, alike))
    throw Error("an array needs one or more fields of one shape and lattice");
  io::write_array(fields, static_cast<int>(fields.size()), path);
}

}  // namespace kdslash
