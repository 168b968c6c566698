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
using Storage = WideView<Pack**>;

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

// Calls f.template operator()<lanes>(), for a layout with so many. Every layout can fill a vector of eight.
template <Precision precision, class Function>
void with_lanes([[maybe_unused]] int lanes, const Function& f) {
  if constexpr (simd_lanes<precision> > 8) {
    if (lanes == 8) return f.template operator()<8>();
  }
  f.template operator()<simd_lanes<precision>>();
}

// In 16 bits a record's reals either lie in [-1, 1], or are divided by a norm that is stored after them.
enum class Span : std::uint8_t { Unit, Normed };

// `slots` records share an index: the legs of a site, or its two clover blocks.
template <Precision precision, int reals, Span span, int slots = 1>
class Records {
  static constexpr bool fixed = precision == Precision::Half;
  static constexpr bool normed = fixed && span == Span::Normed;
  using Word = std::conditional_t<fixed, std::uint32_t, Scalar<precision>>;
  static constexpr int value_words = fixed ? reals / 2 : reals;
  static constexpr int words = value_words + (normed ? 1 : 0);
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
  // A host asks for memory this far beyond what it reads, since its own prefetcher cannot follow all the fields of a
  // kernel. That is the next block, unless two would crowd the inner cache. The slots of such a block are read in
  // order.
  static constexpr int ahead = std::min(block_bytes, 3072);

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
    constexpr int blocks = block_bytes % sizeof(Pack) == 0 ? 1 : 4;
    Storage storage(uninitialised(label), blocks * block_bytes / sizeof(Pack),
                    (bytes(count) / block_bytes + blocks - 1) / blocks);
    prefer_huge_pages(storage.data(), storage.span() * sizeof(Pack));
    clear(storage);
    return storage;
  }

  Records() = default;
  KDSLASH_INLINE explicit Records(Pack* data) : data_(reinterpret_cast<char*>(data)) {}
  explicit Records(const Storage& storage) : Records(storage.data()) {}

  KDSLASH_INLINE bool empty() const { return data_ == nullptr; }
  KDSLASH_INLINE const char* data() const { return data_; }

  // With several lanes, `index` is a multiple of their number.
  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Scaled<Value<lanes>, Real<lanes>> load(int index, int slot = 0) const {
    return decode<lanes>(fetch<lanes, reuse>(index, slot));
  }

  // Whether whole vectors of values lie in memory as they would in an Array.
  template <int lanes>
  static constexpr bool in_place = lanes > 1 && lanes == width && !fixed;

  // Such values, where they lie.
  template <class As>
  KDSLASH_INLINE As& view(int index, int slot = 0) const {
    static_assert(sizeof(As) == slot_bytes);
    return *reinterpret_cast<As*>(block(index, slot));
  }

  // Where a host finds the first vector of a record. The others follow at fixed offsets.
  template <int lanes>
  KDSLASH_INLINE char* first_word(unsigned index, int slot = 0) const {
    return lanes == width ? block(index, slot) : column<word_bytes>(index, slot);
  }

  // One real of such a record, for a host that has no room for all of them. It must have no norm.
  template <int lanes>
  KDSLASH_INLINE static Real<lanes> real_at(const char* first_word, int i) {
    const auto word = *reinterpret_cast<const Lanes<Word, lanes>*>(first_word + word_offset(fixed ? i / 2 : i));
    if constexpr (fixed) {
      return decode_real<lanes, false>(word, i % 2);
    } else {
      return word;
    }
  }

  // A load is fetch() and then decode(). Only the second waits for memory.
  template <int lanes, Reuse reuse = Reuse::Likely>
  KDSLASH_INLINE Words<lanes> fetch(int index, int slot = 0) const {
    Words<lanes> raw;
    if constexpr (lanes > 1) {
      const char* const start = first_word<lanes>(index, slot);
      prefetch_next<lanes>(index, slot);
      KDSLASH_UNROLL
      for (int i = 0; i < words; ++i) raw[i] = *reinterpret_cast<const Lanes<Word, lanes>*>(start + word_offset(i));
    } else {
      constexpr bool hinted = !fixed || DeviceTraits::streams_16_bits;
      load_packs<hinted ? reuse : Reuse::Likely>(raw, index, slot);
    }
    return raw;
  }

  // On a GPU, record `index`; or with `is_half`, what padded() makes of that record of `halves`. The packs of both lie
  // at the same offsets, so a thread only chooses where to start, and leaves out the loads that it does not need.
  template <bool second, class Halves>
  KDSLASH_INLINE Words<1> fetch_or_half(unsigned index, bool is_half, const Halves& halves) const {
    constexpr int half = value_words / 2, per_pack = 16 / word_bytes, shared = half / per_pack * per_pack;
    const unsigned lane = index % width, bytes = is_half ? Halves::block_bytes : block_bytes;
    const char* const start = as_base((is_half ? halves.data() : data_) + std::size_t{index / width} * bytes);
    const char* const packs = as_base(start + lane * 16);
    Words<1> raw = zero_words<1>();
    KDSLASH_UNROLL
    for (int first = 0; first < value_words; first += per_pack) {
      if (first < shared ? is_half || !second : !is_half)
        load_aligned<16, Reuse::Fresh>(&raw[first], packs + word_offset(first));
    }
    if constexpr (normed) {
      if (is_half) load_aligned<8, Reuse::Fresh>(&raw[shared], start + word_offset(shared) + lane * 8);
      load_aligned<4, Reuse::Fresh>(&raw[words - 1], start + (bytes - width * 4) + lane * 4);
    }
    KDSLASH_UNROLL
    for (int i = 0; i < half && second; ++i) raw[half + i] = is_half ? raw[i] : raw[half + i];
    return raw;
  }

  // The record that has the values of a shorter one at its start, or in its `second` half, and zeros elsewhere.
  template <int lanes, class Shorter>
  KDSLASH_INLINE static Words<lanes> padded(const Shorter& given, bool second) {
    constexpr int count = sizeof(given) / sizeof(given[0]) - (normed ? 1 : 0);
    Words<lanes> raw = zero_words<lanes>();
    KDSLASH_UNROLL
    for (int i = 0; i < count; ++i) raw[(second ? value_words - count : 0) + i] = given[i];
    if constexpr (normed) raw[words - 1] = given[count];
    return raw;
  }

  // Lets a GPU start to load a record that it cannot ask for yet.
  KDSLASH_INLINE void anticipate(int index, int slot = 0) const {
    KDSLASH_UNROLL
    for (int first = 0; first + 16 <= words * word_bytes; first += 16)
      prefetch_on_gpu(column<16>(index, slot) + first * width);
  }

  // As each of a host's loads and stores does. Vectors that share a block each ask for their share of the next.
  template <int lanes>
  KDSLASH_INLINE void prefetch_next(unsigned index, int slot = 0) const {
    prefetch<slot_bytes / width * lanes>(wanted_next<lanes>(index, slot));
  }
  template <int lanes>
  KDSLASH_INLINE const char* wanted_next(unsigned index, int slot) const {
    const unsigned lane = lanes == width ? 0 : index % width;
    return block(index - lane, slot) + ahead + lane * (slot_bytes / width);
  }

  // With `biased`, every value is too large by `bias`.
  template <int lanes, bool biased = false>
  KDSLASH_INLINE static Scaled<Value<lanes>, Real<lanes>> decode(const Words<lanes>& raw) {
    if constexpr (fixed) {
      Value<lanes> value;
      KDSLASH_UNROLL
      for (int i = 0; i < reals; ++i) value[i] = decode_real<lanes, biased>(raw[i / 2], i % 2);
      return {value, normed ? bit_cast<Real<lanes>>(raw[words - 1]) : broadcast<Real<lanes>>(1)};
    } else {
      return {raw, broadcast<Real<lanes>>(1)};
    }
  }

  // Real `own` of a 16-bit record, plus or minus real `other`. Both have the record's scale, so they add as integers,
  // in the mantissa of a float that is 2 larger than decode's and so stays above 256.
  KDSLASH_INLINE static float add_reals(const Words<1>& raw, int own, int sign, int other) {
    constexpr std::uint32_t float_258 = float_256 + 0x10000;
    const auto bits = own % 2 == 0 ? splice<0>(raw[own / 2], float_258) : splice<1>(raw[own / 2], float_258);
    return bit_cast<float>(add_half_word(bits, sign, other % 2, raw[other / 2])) - (sign > 0 ? 260 : 258);
  }

  template <int lanes, Reuse reuse = Reuse::Never>
  KDSLASH_INLINE void store(int index, const Value<lanes>& value, int slot = 0) const {
    put<lanes, reuse>(index, encode<lanes>(value), slot);
  }

  template <int lanes, Reuse reuse = Reuse::Never>
  KDSLASH_INLINE void put(int index, const Words<lanes>& raw, int slot = 0) const {
    if constexpr (lanes > 1) {
      char* const start = first_word<lanes>(index, slot);
      prefetch_next<lanes>(index, slot);
      KDSLASH_UNROLL
      for (int i = 0; i < words; ++i) *reinterpret_cast<Lanes<Word, lanes>*>(start + word_offset(i)) = raw[i];
    } else {
      store_packs<reuse>(raw, index, slot);
    }
  }

  // Only the first `count` lanes of a host's vectors. That is a power of two below `lanes`, and divides `index`.
  template <int lanes, int most = lanes / 2>
  KDSLASH_INLINE void put_first(int index, const Words<lanes>& raw, int count) const {
    if constexpr (most > 1) {
      if (count < most) return put_first<lanes, most / 2>(index, raw, count);
    }
    char* const start = column<word_bytes>(index, 0);
    KDSLASH_UNROLL
    for (int i = 0; i < words; ++i) {
      prefetch<1>(start + ahead + word_offset(i));
      memcpy(start + word_offset(i), &raw[i], most * word_bytes);
    }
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

  // What storing and loading a record makes of it.
  KDSLASH_INLINE static Scaled<Value<1>, Real<1>> rounded(const Value<1>& value) { return decode<1>(encode<1>(value)); }

 private:
  // The 16-bit real in one half of a word.
  template <int lanes, bool biased>
  KDSLASH_INLINE static Real<lanes> decode_real(const Lanes<Word, lanes>& word, int half) {
    const auto shifted = bit_cast<Real<lanes>>(half == 0 ? splice<0>(word, float_256) : splice<1>(word, float_256));
    // Both constants of the second form are exact floats.
    return normed ? shifted - (biased ? 0 : offset) : shifted * (1 / full_scale) - offset * (1 / full_scale);
  }

  template <int lanes>
  KDSLASH_INLINE static Words<lanes> zero_words() {
    Words<lanes> raw;
    KDSLASH_UNROLL
    for (int i = 0; i < words; ++i) raw[i] = broadcast<Lanes<Word, lanes>>(fixed ? 0x80008000U : 0);
    return raw;
  }

  // Where a host finds the first word of the records in a block, of which `index` is the first.
  KDSLASH_INLINE char* block(unsigned index, int slot) const {
    return data_ + std::size_t{index} * (block_bytes / width) + slot * slot_bytes;
  }

  KDSLASH_INLINE static constexpr int word_offset(int word) { return word * word_bytes * width; }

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
    load_aligned<bytes, reuse>(&raw[first], column<bytes>(index, slot) + word_offset(first));
    if constexpr (first + pack_words<first> < words) load_packs<reuse, first + pack_words<first>>(raw, index, slot);
  }

  template <Reuse reuse, int first = 0>
  KDSLASH_INLINE void store_packs(const Words<1>& raw, int index, int slot) const {
    constexpr int bytes = pack_words<first> * word_bytes;
    store_aligned<bytes, reuse>(column<bytes>(index, slot) + word_offset(first), &raw[first]);
    if constexpr (first + pack_words<first> < words) store_packs<reuse, first + pack_words<first>>(raw, index, slot);
  }

  char* data_ = nullptr;
};

}  // namespace kdslash
