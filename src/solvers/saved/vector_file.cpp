#include "saved/vector_file.hpp"

#include "fields/random.hpp"
#include "io/atomic_file.hpp"
#include "io/file_name.hpp"
#include "io/formats.hpp"
#include "kdslash/array.hpp"
#include "lattice/box.hpp"
#include "saved/header_text.hpp"

namespace kdslash {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers go to the file as they lie in memory");

// One vector on its way between a field and the file. A number is two floats, which travel as one word.
class Staging {
 public:
  Staging(const Lattice& lattice, FieldShape shape)
      : shape_(shape),
        own_(halved(io::local_box(lattice))),
        whole_(halved({.size = lattice.global()})),
        device_(uninitialised("kdslash::setup::vector"), numbers_on(own_) * shape.slices),
        host_(uninitialised("kdslash::setup::staging"), device_.size()) {}

  // Both return this rank's part of the checksum. The vector lies in the file from `offset` on.
  std::uint64_t read(FermionField& vector, const io::File& file, std::int64_t offset) const {
    for_each_run(offset, [&](std::int64_t at, std::span<char> bytes) { file.read(at, bytes); });
    Kokkos::deep_copy(device_, host_);
    copy_in(vector, array());
    return checksum();
  }

  std::uint64_t write(const FermionField& vector, const io::File& file, std::int64_t offset) const {
    copy_out(array(), vector);
    Kokkos::deep_copy(host_, device_);
    for_each_run(offset, [&](std::int64_t at, std::span<char> bytes) { file.write(at, {bytes.data(), bytes.size()}); });
    return checksum();
  }

  // The sum of a hash of each number and its place, which any grid can add up. nvcc needs it to be public.
  std::uint64_t checksum() const {
    const auto words = device_;
    const Point origin = to_point(own_.origin), global = to_point(whole_.size);
    const Digits local(to_point(own_.size));
    const Divisor per_site(shape_.numbers_per_slice());
    const auto per_slice = static_cast<int>(numbers_on(own_));
    const std::int64_t global_per_slice = numbers_on(whole_);
    std::uint64_t total = 0;
    for (int slice = 0; slice < shape_.slices; ++slice) {
      std::uint64_t part = 0;
      Kokkos::parallel_reduce(
          "kdslash::setup::checksum", Range(0, per_slice),
          KOKKOS_LAMBDA(std::int64_t i, std::uint64_t& sum) {
            int rest = static_cast<int>(i);
            const int number = per_site.take(rest);
            const auto site = natural_index<std::int64_t>(local.take(rest) + origin, global);
            const std::uint64_t place = slice * global_per_slice + site * per_site.value() + number;
            sum += RandomStream::mix(words(std::int64_t{slice} * per_slice + i) + (place + 1) * RandomStream::gamma);
          },
          part);
      total += part;
    }
    return total;
  }

 private:
  // The sites of one parity, in their order, are those of a box with half the x extent.
  static io::Box halved(io::Box box) {
    box.origin[0] /= 2;
    box.size[0] /= 2;
    return box;
  }

  std::int64_t numbers_on(const io::Box& box) const { return volume(box.size) * shape_.numbers_per_slice(); }

  UserArray array() const {
    std::vector<std::int64_t> extents = {volume(own_.size), 3};
    if (shape_.spins > 1) extents.insert(extents.begin() + 1, shape_.spins);
    if (shape_.slices > 1) extents.insert(extents.begin(), shape_.slices);
    return {device_.data(), Precision::Single, extents, {}, SiteOrdering::EvenOdd};
  }

  void for_each_run(std::int64_t offset, const std::function<void(std::int64_t, std::span<char>)>& move) const {
    const std::int64_t site_bytes = std::int64_t{8} * shape_.numbers_per_slice();
    for (int slice = 0; slice < shape_.slices; ++slice, offset += 8 * numbers_on(whole_)) {
      const std::span bytes(reinterpret_cast<char*>(&host_(slice * numbers_on(own_))), 8 * numbers_on(own_));
      io::for_each_run(own_, whole_, bytes,
                       [&](std::int64_t site, std::span<char> run) { move(offset + site * site_bytes, run); });
    }
  }

  FieldShape shape_;
  io::Box own_, whole_;
  View<std::uint64_t*> device_;
  Kokkos::View<std::uint64_t*, Kokkos::LayoutLeft, DeviceTraits::PinnedMemory> host_;
};

void add_over_ranks(MPI_Comm comm, std::vector<std::uint64_t>& checksums) {
  // In halves, because an MPI library's vectorised sum need not wrap around.
  std::vector<std::uint64_t> halves;
  for (const std::uint64_t sum : checksums) halves.insert(halves.end(), {sum & 0xffffffffU, sum >> 32U});
  watched(MPI_Allreduce, MPI_IN_PLACE, halves.data(), static_cast<int>(halves.size()), MPI_UINT64_T, MPI_SUM, comm);
  for (std::size_t i = 0; i < checksums.size(); ++i) checksums[i] = halves[2 * i] + (halves[2 * i + 1] << 32U);
}

}  // namespace

std::optional<SetupHeader> read_setup_header(MPI_Comm comm, const std::filesystem::path& path) {
  std::string text;
  std::int64_t size = 0;
  io::on_all_ranks(comm, path, [&] {
    if (rank_in(comm) != 0) return;
    const io::File file(path, io::File::Mode::Read);
    size = file.size();
    if (!io::is_npy(file.read_up_to(0, io::signature_bytes))) text = header_text_of(file);
  });
  broadcast_text(comm, 0, text);
  if (text.empty()) return std::nullopt;
  SetupHeader header;
  io::on_all_ranks(comm, path, [&] {
    header = parse_header_text(text);
    const double needed =
        static_cast<double>(header.offset) + header.count() * vector_bytes(header.lattice, header.shape);
    if (rank_in(comm) == 0 && static_cast<double>(size) != needed)
      io::refuse(std::fixed, std::setprecision(0), "has ", size, " bytes, but its header and ", header.count(),
                 " vectors take ", needed, static_cast<double>(size) < needed ? "; it is truncated" : "");
  });
  return header;
}

void read_setup_vectors(std::span<FermionField> vectors, const SetupHeader& header, const std::filesystem::path& path) {
  const Lattice& lattice = vectors.front().lattice();
  const auto bytes = static_cast<std::int64_t>(vector_bytes(header.lattice, header.shape));
  std::vector<std::uint64_t> checksums;
  io::on_all_ranks(lattice.comm(), path, [&] {
    if (header.lattice != lattice.global())
      io::refuse("is a set-up of the lattice ", to_string(header.lattice), ", and not of ",
                 to_string(lattice.global()));
    const Staging staging(lattice, header.shape);
    const io::File file(path, io::File::Mode::Read);
    for (int i = 0; i < std::ssize(vectors); ++i)
      checksums.push_back(staging.read(vectors[i], file, header.offset + i * bytes));
  });
  add_over_ranks(lattice.comm(), checksums);
  const auto wrong = std::ranges::mismatch(checksums, header.checksums).in1;
  if (wrong != checksums.end())
    throw Error(
        concat(path.string(), ": is damaged: the checksum of vector ", wrong - checksums.begin(), " disagrees"));
}

void write_setup(std::span<const FermionField> vectors, SetupHeader header, const std::filesystem::path& path) {
  io::check_name(path, "setup");
  const Lattice& lattice = vectors.front().lattice();
  header.lattice = lattice.global();
  header.shape = vectors.front().shape();
  header.parity = vectors.front().sites();
  header.checksums.assign(vectors.size(), 0);
  // Rank 0 writes the header, so its length is the one that counts.
  std::int64_t offset = std::ssize(header_text(header));
  watched(MPI_Bcast, &offset, 1, MPI_INT64_T, 0, lattice.comm());
  const auto bytes = static_cast<std::int64_t>(vector_bytes(header.lattice, header.shape));
  const auto write = [&](const io::File& file) {
    const Staging staging(lattice, header.shape);
    for (int i = 0; i < header.count(); ++i) header.checksums[i] = staging.write(vectors[i], file, offset + i * bytes);
  };
  io::write_together(lattice.comm(), path, write, [&] {
    add_over_ranks(lattice.comm(), header.checksums);
    return io::Texts{{0, header_text(header)}};
  });
}

void check_room_for_setup(MPI_Comm comm, const std::filesystem::path& path, const Extents& lattice, FieldShape shape,
                          int count) {
  io::check_name(path, "setup");
  const auto complex_doubles = static_cast<std::int64_t>(count * vector_bytes(lattice, shape) / 16);
  io::on_root(comm, [&] { const OpenFile trial = reserve_space(path, complex_doubles); });
}

}  // namespace kdslash
