// How every packed field lies in memory, and the only code that knows it.
//
// A record is the reals of one spinor, link or clover block. Records are stored in blocks of `width`, a warp on a GPU
// and a vector on a host. A block holds the first pack of each of its records, then the second, and so on. A pack is
// 16 bytes on a GPU and one word on a host; the last packs of a record are narrower where that avoids padding. So a
// warp or a vector always reads consecutive bytes, and all packs of a record lie at fixed offsets from its first.
#pragma once

#include <algorithm>

#include "algebra/real.hpp"
#include "core/system.hpp"
#include "kdslash/fermion_field.hpp"

namespace kdslash {

struct alignas(16) Pack {
  Array<std::uint32_t, 4> words;
};

// Indexed (pack, block).
using Storage = View<Pack**>;

// Queues zeros. As the first touch of new storage, it places each page near the host thread that will use it.
void clear(const Storage& storage);

template <Precision precision>
using Scalar = std::conditional_t<precision == Precision::Double, double, float>;

// Sites that a thread computes at once, where the layout allows it.
template <Precision precision>
inline constexpr int simd_lanes = std::max<int>(DeviceTraits::vector_bytes / sizeof(Scalar<precision>), 1);

// Calls f.template operator()<precision>().
template <class Function>
decltype(auto) with_precision(Precision precision, const Function& f) {
  if (precision == Precision::Double) return f.template operator()<Precision::Double>();
  if (precision == Precision::Single) return f.template operator()<Precision::Single>();
  return f.template operator()<Precision::Half>();
}

// In 16 bits a record's reals either lie in [-1, 1], or are divided by a norm that is stored after them.
enum class Span : std::uint8_t { Unit, Normed };

// `slots` records share an index: the legs of a site, or its two clover blocks.
template <Precision precision, int reals, Span span, int slots = 1>
class Records {
  static constexpr bool fixed = precision == Precision::Half;
  static constexpr bool normed = fixed && span == Span::Normed;
  using Word = std::conditional_t<fixed, std::uint32_t, Scalar<precision>>;
  static constexpr int words = fixed ? reals / 2 + (normed ? 1 : 0) : reals;
  static constexpr int word_bytes = sizeof(Word);

  // A 16-bit number is q + 32768, where q = round(32767 v). As the low mantissa bits of the float 256, it makes
  // 257 + q / 32768, so neither direction needs a conversion between integer and float.
  static constexpr std::uint32_t float_256 = 0x43800000;
  static constexpr int offset = 257;
  static constexpr float full_scale = 32767.0F / 32768;

 public:
  static constexpr int width = DeviceTraits::warp * simd_lanes<precision>;
  static constexpr int slot_bytes = width * words * word_bytes;
  static constexpr int bias = normed ? offset : 0;
  static constexpr int block_bytes = slots * slot_bytes;

  template <int lanes>
  using Real = Lanes<Scalar<precision>, lanes>;
  template <int lanes>
  using Value = Array<Real<lanes>, reals>;
  template <int lanes>
  using Words = Array<Lanes<Word, lanes>, words>;

  static std::int64_t bytes(std::int64_t count) { return (count + width - 1) / width * block_bytes; }

  // Zero bytes, which in a normed or floating-point field are zero values.
  static Storage allocate(const std::string& label, std::int64_t count) {
    // Without SIMD a block is a single record, which need not fill whole packs.
    constexpr int run = block_bytes % sizeof(Pack) == 0 ? 1 : 4;
    Storage storage(uninitialised(label), run * block_bytes / sizeof(Pack),
                    (bytes(count) / block_bytes + run - 1) / run);
    prefer_huge_pages(storage.data(), storage.span() * sizeof(Pack));
    clear(storage);
    return storage;
  }

  Records() = default;
  KDSLASH_INLINE explicit Records(Pack* data) : data_(reinterpret_cast<char*>(data)) {}
  explicit Records(const Storage& storage) : Records(storage.data()) {}

  KDSLASH_INLINE bool empty() const { return data_ == nullptr; }

  // With several lanes, `index` is a multiple of their number.
  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Scaled<Value<lanes>, Real<lanes>> load(int index, int slot = 0, LaneShift shift = {}) const {
    return decode<lanes>(fetch<lanes, reuse>(index, slot, shift));
  }

  // Whether whole vectors of values lie in memory as they would in an Array.
  template <int lanes>
  static constexpr bool in_place = lanes > 1 && !fixed;

  template <class As>
  KDSLASH_INLINE const As& view(int index, int slot) const {
    static_assert(sizeof(As) == slot_bytes);
    return *reinterpret_cast<const As*>(block(index, slot));
  }

  // The same with its lanes shifted, which takes a copy in `spare`.
  template <class As>
  KDSLASH_INLINE const As& view(int index, int slot, LaneShift shift, As& spare) const {
    if (shift.mask == 0) return view<As>(index, slot);
    copy_shifted(&spare, block(index, slot), shift);
    return spare;
  }

  // A load is fetch() and then decode(). Only the second waits for memory.
  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Words<lanes> fetch(int index, int slot = 0, [[maybe_unused]] LaneShift shift = {}) const {
    Words<lanes> raw;
    if constexpr (lanes > 1) {
      Words<lanes> spare;
      copy_vectors(&raw, &view(index, slot, shift, spare));
    } else {
      constexpr bool hinted = !fixed || DeviceTraits::streams_16_bits;
      load_packs<hinted ? reuse : Reuse::Likely>(raw, index, slot);
    }
    return raw;
  }

  // Lets a GPU start to load a record that it cannot ask for yet.
  KDSLASH_INLINE void anticipate(int index, int slot = 0) const {
    KDSLASH_UNROLL
    for (int first = 0; first + 16 <= words * word_bytes; first += 16)
      prefetch_on_gpu(column<16>(index, slot) + first * width);
  }

  // With `biased`, every value is too large by `bias`.
  template <int lanes, bool biased = false>
  KDSLASH_INLINE static Scaled<Value<lanes>, Real<lanes>> decode(const Words<lanes>& raw) {
    if constexpr (fixed) {
      Value<lanes> value;
      KDSLASH_UNROLL
      for (int i = 0; i < reals; ++i) {
        const auto bits = i % 2 == 0 ? splice<0>(raw[i / 2], float_256) : splice<1>(raw[i / 2], float_256);
        // Both constants of the second form are exact floats.
        value[i] = normed ? bit_cast<Real<lanes>>(bits) - (biased ? 0 : offset)
                          : bit_cast<Real<lanes>>(bits) * (1 / full_scale) - offset * (1 / full_scale);
      }
      return {value, normed ? bit_cast<Real<lanes>>(raw[words - 1]) : broadcast<Real<lanes>>(1)};
    } else {
      return {raw, broadcast<Real<lanes>>(1)};
    }
  }

  template <int lanes, Reuse reuse = Reuse::Never>
  KDSLASH_INLINE void store(int index, const Value<lanes>& value, int slot = 0) const {
    const Words<lanes> raw = encode<lanes>(value);
    if constexpr (lanes > 1) {
      copy_vectors(block(index, slot), &raw);
    } else {
      store_packs<reuse>(raw, index, slot);
    }
  }

  // What storing and loading a record makes of it.
  KDSLASH_INLINE static Scaled<Value<1>, Real<1>> rounded(const Value<1>& value) { return decode<1>(encode<1>(value)); }

 private:
  // A host's own prefetcher cannot follow as many streams as a hop has, so a vector access asks for the next block.
  KDSLASH_INLINE char* block(int index, int slot) const {
    char* const address = column<word_bytes>(index, slot);
    prefetch<slot_bytes>(address + block_bytes);
    return address;
  }

  // Where a record's first pack would lie if it had `bytes` bytes. As a sum of two products, it takes a GPU three
  // instructions.
  template <int bytes>
  KDSLASH_INLINE char* column(unsigned index, int slot) const {
    char* const start = as_base(data_ + std::size_t{index / width} * (block_bytes - width * bytes));
    return as_base(start + std::size_t{index} * bytes) + static_cast<unsigned>(slot * slot_bytes);
  }

  template <int first>
  static constexpr int pack_words = !DeviceTraits::gpu                   ? 1
                                    : (words - first) * word_bytes >= 16 ? 16 / word_bytes
                                    : (words - first) * word_bytes >= 8  ? 8 / word_bytes
                                                                         : 1;

  template <Reuse reuse, int first = 0>
  KDSLASH_INLINE void load_packs(Words<1>& raw, int index, int slot) const {
    constexpr int bytes = pack_words<first> * word_bytes;
    load_aligned<bytes, reuse>(&raw[first], column<bytes>(index, slot) + first * word_bytes * width);
    if constexpr (first + pack_words<first> < words) load_packs<reuse, first + pack_words<first>>(raw, index, slot);
  }

  template <Reuse reuse, int first = 0>
  KDSLASH_INLINE void store_packs(const Words<1>& raw, int index, int slot) const {
    constexpr int bytes = pack_words<first> * word_bytes;
    store_aligned<bytes, reuse>(column<bytes>(index, slot) + first * word_bytes * width, &raw[first]);
    if constexpr (first + pack_words<first> < words) store_packs<reuse, first + pack_words<first>>(raw, index, slot);
  }

  using Row = Lanes<Word, simd_lanes<precision>>;

  // Not as a loop or a memcpy, which GCC makes in memory and not in registers.
  template <int first = 0>
  KDSLASH_INLINE static void copy_vectors(void* to, const void* from) {
    static_cast<Row*>(to)[first] = static_cast<const Row*>(from)[first];
    if constexpr (first + 1 < words) copy_vectors<first + 1>(to, from);
  }

  KDSLASH_STAGE static void copy_shifted(void* to, const void* from, LaneShift shift) {
    for (int i = 0; i < words; ++i) static_cast<Row*>(to)[i] = shift_lanes(static_cast<const Row*>(from)[i], shift);
  }

  template <int lanes>
  KDSLASH_INLINE static Words<lanes> encode(const Value<lanes>& value) {
    if constexpr (fixed) {
      using Bits = Lanes<Word, lanes>;
      Words<lanes> raw;
      auto factor = broadcast<Real<lanes>>(full_scale);
      if constexpr (normed) {
        // A NaN reaches the norm, and so whoever reads the record.
        Real<lanes> largest = {};
        KDSLASH_UNROLL
        for (int i = 0; i < reals; ++i) largest = larger_magnitude<Bits>(largest, value[i]);
        const auto norm = largest * (1 / full_scale);
        // The quarter keeps the reciprocal of the largest floats normal.
        factor = norm < 0x1p-124F ? Real<lanes>{} : 0.25F * reciprocal(Real<lanes>(0.25F * norm));
        raw[words - 1] = bit_cast<Bits>(norm < 0x1p-124F ? Real<lanes>{} : norm);
      }
      KDSLASH_UNROLL
      for (int i = 0; i < reals / 2; ++i) {
        const auto low = bit_cast<Bits>(value[2 * i] * factor + offset);
        const auto high = bit_cast<Bits>(value[2 * i + 1] * factor + offset);
        raw[i] = join_halves(low, high);
      }
      return raw;
    } else {
      return value;
    }
  }

  char* data_ = nullptr;
};

}  // namespace kdslash
