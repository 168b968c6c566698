#include "io/write_file.hpp"

#include "io/atomic_file.hpp"
#include "io/site_array.hpp"

namespace kdslash::io {

void write_together(MPI_Comm comm, const std::filesystem::path& path, const std::function<void(const File&)>& write,
                    const std::function<Texts()>& conclude) {
  std::optional<PendingFile> pending;
  std::string temporary;
  on_root(comm, [&] { temporary = std::filesystem::absolute(pending.emplace(path).temporary()).string(); });
  broadcast_text(comm, 0, temporary);
  // On every rank: the first to get a signal may be any, and the launcher may then kill the others outright.
  const SignalGuard guard(temporary);
  on_all_ranks(comm, path, [&] {
    const File file(temporary, File::Mode::Write);
    write(file);
    file.sync();
  });
  const Texts texts = conclude();
  on_all_ranks(comm, path, [&] {
    if (rank_in(comm) != 0) return;
    const File file(temporary, File::Mode::Write);
    for (const auto& [offset, text] : texts) file.write(offset, text);
    file.sync();
  });
  on_root(comm, [&] { pending->commit(); });
}

void write_file(const std::filesystem::path& path, const Encoding& encoding, const std::vector<Plane>& planes,
                int numbers_per_site, const Progress& progress) {
  const Lattice& lattice = planes.front().lattice;
  MPI_Comm comm = lattice.comm();
  const std::int64_t site_bytes = numbers_per_site * NumberType{}.bytes();
  Checksum checksum = {.kind = encoding.checksum};
  // Rank 0 writes the header, so its length is the one that counts.
  std::int64_t offset = std::ssize(encoding.frame(checksum).before);
  watched(MPI_Bcast, &offset, 1, MPI_INT64_T, 0, comm);

  const auto write = [&](const File& file) {
    const auto write_run = [&](std::int64_t site, std::span<const Complex> run) {
      const std::string bytes = encoded(run, encoding.order);
      file.write(offset + site * site_bytes, bytes);
      for (std::int64_t at = 0; at < std::ssize(bytes); at += site_bytes)
        checksum.add(site++, std::string_view(&bytes[at], site_bytes), encoding.order);
    };
    std::vector<Complex> values;
    double done = 0;
    for (const Plane& plane : planes) {
      // In natural order, each chunk is one run of this rank's sites.
      const auto list = chunks(local_box(plane.lattice), SiteOrder::Natural, numbers_per_site);
      for (const Box& box : list) {
        values.resize(volume(box.size) * numbers_per_site);
        plane.read(*plane.lattice.local_site(box.origin), values);
        for_each_run(box, {.size = lattice.global()}, values, write_run);
        if (progress) progress(++done / static_cast<double>(planes.size() * list.size()));
      }
      offset += lattice.global_volume() * site_bytes;
    }
  };
  write_together(comm, path, write, [&] {
    checksum.combine(comm);
    const auto [before, after] = encoding.frame(checksum);
    return Texts{{0, before}, {offset, after}};
  });
}

}  // namespace kdslash::io
