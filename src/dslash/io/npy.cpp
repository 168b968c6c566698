// NumPy's .npy format, versions 1 to 3, for complex arrays over the lattice.

#include "io/formats.hpp"

namespace kdslash::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

// What follows a key in the Python dictionary that makes up the header.
std::string_view after_key(std::string_view dictionary, std::string_view key) {
  const auto start = std::min(dictionary.find(concat('\'', key, '\'')), dictionary.find(concat('"', key, '"')));
  const auto colon = dictionary.find(':', start);
  if (colon == std::string_view::npos) refuse("the .npy header has no '", key, "'");
  return trim(dictionary.substr(colon + 1));
}

NumberType type_of_descr(std::string_view text) {
  const bool is_string = text.starts_with('\'') || text.starts_with('"');
  const auto name = is_string ? text.substr(1, text.find(text[0], 1) - 1) : text;
  if (name != "<c8" && name != ">c8" && name != "<c16" && name != ">c16")
    refuse("the array's type is ", excerpt(name), ", not complex64 or complex128; convert it with astype(complex)");
  return {.real_bytes = name.ends_with('8') ? 4 : 8, .order = name[0] == '>' ? std::endian::big : std::endian::little};
}

bool is_true(std::string_view text) {
  if (!text.starts_with("True") && !text.starts_with("False")) refuse("'fortran_order' is neither True nor False");
  return text.starts_with("True");
}

std::vector<int> parse_tuple(std::string_view text) {
  const auto end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) refuse("the shape is ", excerpt(text), ", not a tuple");
  std::vector<int> sizes;
  std::istringstream parts{std::string(trim(text.substr(1, end - 1)))};
  for (std::string part; std::getline(parts, part, ',');) {
    auto size = trim(part);
    if (size.ends_with('L')) size.remove_suffix(1);  // Python 2
    if (sizes.size() == 64) refuse("the shape has more than 64 axes");
    sizes.push_back(parse_count("an axis of the shape", size));
  }
  return sizes;
}

std::string list(const std::vector<int>& sizes) { return join(mapped(sizes, concat)); }

std::string tuple(const ArrayShape& shape, std::string_view lattice_axes) {
  return concat('(', shape.leading > 0 ? concat(shape.leading, ", ") : "",
                shape.slices > 1 ? concat(shape.slices, ", ") : "", lattice_axes, ", ", list(shape.inner), ')');
}

// The option under which a fermion array of these sizes would fit.
std::string advice(const std::vector<int>& sizes, const ArrayShape& shape) {
  if (shape.inner.size() > 2 || sizes.size() < 5 || sizes.back() != 3) return "";
  const bool spinor = shape.inner.size() == 2;
  const std::size_t axes = 4 + shape.inner.size();
  if (spinor && sizes.size() == 5) return "; without a spin axis it would fit a staggered `operator`";
  if (spinor && sizes[sizes.size() - 2] != 4) return "";
  if (sizes.size() == axes) return "; without a leading axis it would fit a one-flavour 4D `operator`, without `rhs`";
  if (sizes.size() != axes + 1) return "";
  if (!spinor)
    return concat("; its leading axis would fit `rhs` ", sizes[0],
                  sizes[4] == 4 ? ", or it is a spinor, for another `operator`" : "");
  return concat("; its leading axis would fit `rhs` ", sizes[0], ", or `ls` ", sizes[0], " with a 5D `operator`",
                sizes[0] == 2 ? ", or a doublet" : "");
}

Extents lattice_extents(const std::vector<int>& sizes, const ArrayShape& shape) {
  const int t = shape.slices > 1 ? 1 : 0;
  if (sizes.size() != t + 4 + shape.inner.size() || (t == 1 && sizes[0] != shape.slices) ||
      !std::equal(shape.inner.begin(), shape.inner.end(), sizes.begin() + t + 4)) {
    refuse("the array's shape is (", list(sizes), "), but this field needs ",
           tuple({shape.slices, shape.inner}, "t, z, y, x"),
           shape.leading > 0 ? ", after the axis that counts the fields" : advice(sizes, shape));
  }
  return {sizes[t + 3], sizes[t + 2], sizes[t + 1], sizes[t]};
}

// Removes the axis that counts the fields, and returns its length.
int take_leading(std::vector<int>& sizes, const ArrayShape& shape, bool fortran) {
  if (sizes.size() != (shape.slices > 1 ? 6 : 5) + shape.inner.size() || sizes.front() > 1 << 20)
    refuse("the array's shape is (", list(sizes), "), but these fields need an axis that counts them, and then ",
           tuple({shape.slices, shape.inner}, "t, z, y, x"));
  if (fortran) refuse("an array of several fields must be in C order; save it through numpy.ascontiguousarray");
  const int count = sizes.front();
  sizes.erase(sizes.begin());
  return count;
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(npy_magic); }

SiteArray describe_npy(const File& file, const ArrayShape& shape) {
  const std::string start = file.read_up_to(0, signature_bytes);
  if (!is_npy(start)) refuse_foreign(start, "a .npy array");
  if (start.size() < 12) refuse("is truncated within its .npy header");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) refuse("has .npy version ", version, "; versions 1 to 3 are read");
  const std::int64_t offset = version == 1 ? 10 : 12;
  const std::int64_t length = version == 1 ? load<std::uint16_t>(&start[8], std::endian::little)
                                           : load<std::uint32_t>(&start[8], std::endian::little);
  if (length > max_header_bytes) refuse("the .npy header has ", length, " bytes; the limit is 1 MB");
  const std::string dictionary = file.read_up_to(offset, length);
  if (std::ssize(dictionary) < length) refuse("is truncated within its .npy header");

  const NumberType number = type_of_descr(after_key(dictionary, "descr"));
  const bool fortran = is_true(after_key(dictionary, "fortran_order"));
  int inner = 1;
  for (const int size : shape.inner) inner *= size;
  std::vector<int> sizes = parse_tuple(after_key(dictionary, "shape"));
  const int fields = shape.leading > 0 ? take_leading(sizes, shape, fortran) : 1;
  const SiteArray array = {.offset = offset + length,
                           .extents = lattice_extents(sizes, shape),
                           .order = fortran ? SiteOrder::Reversed : SiteOrder::Natural,
                           .number = number,
                           .record_bytes = number.bytes() * (fortran ? shape.slices : inner),
                           .planes = fortran ? inner : fields * shape.slices};
  check_size(array, file.size());
  return array;
}

Encoding npy_encoding(const Extents& extents, const ArrayShape& shape) {
  std::string header =
      concat(npy_magic, std::string("\1\0\0\0", 4), "{'descr': '<c16', 'fortran_order': False, 'shape': ",
             tuple(shape, list({extents.rbegin(), extents.rend()})), ", }");
  // The format aligns the data to 64 bytes.
  header.resize(header.size() / 64 * 64 + 63, ' ');
  header += '\n';
  store(&header[8], static_cast<std::uint16_t>(header.size() - 10), std::endian::little);
  return {std::endian::little, ChecksumKind::None, [header](const Checksum&) { return Frame{header, ""}; }};
}

}  // namespace kdslash::io
