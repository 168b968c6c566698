#include "halo/narrow_faces.hpp"

#include "fields/site_access.hpp"

namespace kdslash {
namespace {

// A record is a spinor, half of one, or a colour vector.
template <class Function>
decltype(auto) with_count(int count, const Function& f) {
  return count == 12  ? f.template operator()<12>()
         : count == 6 ? f.template operator()<6>()
                      : f.template operator()<3>();
}

struct StoredFaces {
  FacePointers faces;
  Precision precision;
};

template <int count>
void convert_faces(const Space& space, const StoredFaces& to, const StoredFaces& from, PerAxis<std::int64_t> records) {
  const std::int64_t longest = std::max({records[0], records[1], records[2], records[3]});
  Kokkos::parallel_for(
      "kdslash::halo::convert", lightweight(Range(space, 0, 8 * longest)), KOKKOS_LAMBDA(std::int64_t item) {
        const auto face = static_cast<int>(item / longest), record = static_cast<int>(item % longest);
        if (record >= records[face / 2]) return;
        const auto value = AnyFermions<count>(from.faces[face], from.precision).load(record);
        AnyFermions<count>(to.faces[face], to.precision).store(record, value);
      });
}

}  // namespace

std::int64_t record_bytes(Precision precision, int count, std::int64_t records) {
  return with_precision(precision, [&]<Precision stored>() {
    return with_count(count, [&]<int numbers>() { return Fermions<stored, numbers>::Store::bytes(records); });
  });
}

NarrowFaces::NarrowFaces(Precision wide, Precision narrow, int count, const std::array<std::int64_t, 4>& records)
    : wide_(wide), narrow_(narrow), count_(count), records_{records[0], records[1], records[2], records[3]} {
  for (int i = 0; i < 16; ++i) {
    const std::size_t packs = packs_for(record_bytes(wide, count, records.at(i % 8 / 2)));
    copies_.at(i / 8)[i % 8] = memory_.emplace_back("kdslash::halo::wide_face", packs).data();
  }
}

void NarrowFaces::convert(const Space& space, const FacePointers& travelling, Conversion conversion) const {
  StoredFaces from = {copies_.at(static_cast<int>(conversion)), wide_}, to = {travelling, narrow_};
  if (conversion == Conversion::Widen) std::swap(from, to);
  with_count(count_, [&]<int count>() { convert_faces<count>(space, to, from, records_); });
}

}  // namespace kdslash
