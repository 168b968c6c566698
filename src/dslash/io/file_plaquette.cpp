// The plaquette, on the host and straight from a file. It is large only where neighbours really are neighbours, so it
// tells how the sites are ordered before there can be a lattice.
#include <utility>

#include "io/formats.hpp"

namespace kdslash::io {
namespace {

// Re tr (a b)(c d)†
double loop_trace(const Complex* a, const Complex* b, const Complex* c, const Complex* d) {
  double trace = 0;
  for (int row = 0; row < 9; row += 3) {
    for (int column = 0; column < 3; ++column) {
      const Complex ab = a[row] * b[column] + a[row + 1] * b[column + 3] + a[row + 2] * b[column + 6];
      const Complex cd = c[row] * d[column] + c[row + 1] * d[column + 3] + c[row + 2] * d[column + 6];
      trace += ab.real() * cd.real() + ab.imag() * cd.imag();
    }
  }
  return trace;
}

double plaquette_sum(const File& file, const LinkLayout& layout, const Box& box) {
  Box padded = box;
  for (int& size : padded.size) ++size;
  Checksum none;
  const auto links = read_links(file, layout, padded, none);
  double sum = 0;
  for_each_site(box.size, [&](const Coordinates& site) {
    const auto link = [&](int mu, std::optional<int> step = std::nullopt) {
      Coordinates start = site;
      if (step) ++start[*step];
      return &links[9 * (4 * natural_index(start, padded.size) + mu)];
    };
    for (int mu = 0; mu < 4; ++mu) {
      for (int nu = 0; nu < mu; ++nu) sum += loop_trace(link(mu), link(nu, mu), link(nu), link(mu, nu));
    }
  });
  return sum;
}

// Whether all extents are even, and the longest is at most 16 times the shortest.
bool is_plausible(const Extents& shape) {
  const auto [shortest, longest] = std::ranges::minmax(shape);
  return std::ranges::all_of(shape, [](int extent) { return extent % 2 == 0; }) && longest <= 16 * shortest;
}

}  // namespace

double mean_plaquette(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& layout, int limit) {
  const int rank = rank_in(comm);
  const int ranks = ranks_in(comm);
  Box box = {.size = layout.array.extents};
  for (int& size : box.size) size = std::min(size, limit);
  const auto list = chunks(box, layout.array.order, GaugeField::numbers_per_site);
  double sum = 0;
  on_all_ranks(comm, path, [&] {
    if (rank >= std::ssize(list)) return;
    const File file(path, File::Mode::Read);
    for (std::size_t i = rank; i < list.size(); i += ranks) sum += plaquette_sum(file, layout, list[i]);
  });
  return all_reduce(comm, sum, MPI_SUM) / (18 * static_cast<double>(volume(box.size)));
}

void check_bare_extents(MPI_Comm comm, const std::filesystem::path& path, const LinkLayout& layout) {
  const auto plaquette_as = [&](const Extents& shape, int limit) {
    LinkLayout other = layout;
    other.place(layout.array.offset, shape);
    return mean_plaquette(comm, path, other, limit);
  };
  // A small corner picks the likeliest extents, and a large one judges them.
  const std::int64_t sites = volume(layout.array.extents);
  Extents likeliest = layout.array.extents;
  double best = -1;
  for (const Extents& shape : factorisations(sites)) {
    if (!is_plausible(shape)) continue;
    const double plaquette = plaquette_as(shape, sites <= 4096 ? max_extent : 4);
    if (plaquette > std::exchange(best, std::max(best, plaquette))) likeliest = shape;
  }
  const double given = plaquette_as(layout.array.extents, 16);
  best = plaquette_as(likeliest, 16);
  // Random links have a plaquette near zero in any order. In a fixed gauge, a wrong order may cost only a few percent.
  if (best < 0.2 || best - given < 0.01) return;
  refuse(path.string(), std::setprecision(3), ": records no extents, and is not a ", to_string(layout.array.extents),
         " lattice: its plaquette is ", given, " so, but ", best, " as ", to_string(likeliest));
}

}  // namespace kdslash::io
