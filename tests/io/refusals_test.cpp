// Damaged and foreign files are refused on every rank, with the name of the file and the cause.
#include <gmock/gmock.h>

#include <iomanip>
#include <limits>

#include "core/message.hpp"
#include "samples.hpp"

namespace kdslash::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Refusing : public FileTest {
 protected:
  std::string outcome(const std::string& bytes) {
    return refusal([&] { read(lattice, save(bytes)); });
  }
  auto says(const std::string& cause) const { return AllOf(HasSubstr(folder.string()), HasSubstr(cause)); }
  std::string sample(GaugeFormat format) const { return file_bytes(field, {.format = format}); }

  Field field = Field({2, 4, 6, 4});
  Lattice lattice = Lattice(MPI_COMM_WORLD, field.extents);
};

TEST_F(Refusing, OneFlippedBitFailsTheChecksumTiledOrNot) {
  const Lattice tiled(MPI_COMM_WORLD, {4, 4, 6, 8});
  for (const Variant& variant : all_variants()) {
    if (!variant.has_checksum()) continue;
    std::string bytes = file_bytes(field, variant);
    bytes[bytes.size() - 400] ^= 1;
    EXPECT_THAT(outcome(bytes), says("checksum")) << variant;
    EXPECT_THAT(refusal([&] { read(tiled, save(bytes), {.tile = {2, 1, 1, 2}}); }), says("checksum")) << variant;
  }
}

TEST_F(Refusing, ASzinFileIsNamedWithTheFormatsThatWouldWork) {
  std::string bytes;
  for (const int word : {5, 6, 0, 49, 57, 57, 57, 33, 98, 97, 110, 110, 101, 114})
    bytes += std::string(3, '\0') + static_cast<char>(word);
  EXPECT_THAT(outcome(bytes), AllOf(says("is a SZIN file"), HasSubstr("NERSC, ILDG")));
}

TEST_F(Refusing, XmlWithPrefixesAttributesAndCommentsIsReadAndStillChecked) {
  const auto with_extent = [&](const std::string& x) {
    std::vector<std::string> records = lime_records(field, {.format = GaugeFormat::Ildg});
    std::erase_if(records, [](const std::string& record) { return record.find("ildg-format") != std::string::npos; });
    records.insert(
        records.begin(),
        lime_record("ildg-format",
                    "<ildg:ildgFormat xmlns:ildg='x'><!-- <lx>9</lx> --><ildg:field>su3gauge</ildg:field><precision "
                    "unit='bit'>64</precision>"
                    "<ildg:lx>" +
                        x + "</ildg:lx><ly >4</ly><lz><![CDATA[6]]></lz><i:lt\n>4</i:lt></ildg:ildgFormat>"));
    return outcome(joined(records));
  };
  EXPECT_EQ(with_extent("2"), "accepted");
  EXPECT_THAT(with_extent("4"), says("4x4x6x4"));
}

TEST_F(Refusing, AFortranExponentIsReadAndStillChecked) {
  std::string bytes = sample(GaugeFormat::Nersc);
  const auto start = bytes.find("PLAQUETTE");
  const auto with = [&](const std::string& value) {
    return outcome(std::string(bytes).replace(start, bytes.find('\n', start) - start, "PLAQUETTE = " + value));
  };
  EXPECT_EQ(with(concat(std::fixed, 10 * field.observables.plaquette, "D-01")), "accepted");
  EXPECT_THAT(with("0.10d+00"), says("stored plaquette is 0.1,"));
}

TEST_F(Refusing, AStoredPlaquetteMayBeOffByOneMillionthButNotByFour) {
  for (const Variant& variant : all_variants()) {
    if (!variant.has_plaquette()) continue;
    Field shifted = field;
    shifted.observables.plaquette += 1e-6;
    EXPECT_EQ(outcome(file_bytes(shifted, variant)), "accepted") << variant;
    shifted.observables.plaquette += 3e-6;
    EXPECT_THAT(outcome(file_bytes(shifted, variant)), says("plaquette")) << variant;
  }
}

TEST_F(Refusing, AHeadersMeansAreHeldToTheDigitsThatTheyPrint) {
  const double plaquette = field.observables.plaquette;
  const auto with = [&](const std::string& text) {
    return outcome(replaced(sample(GaugeFormat::Nersc), "PLAQUETTE", "PLAQUETTE = " + text + "\nOLD"));
  };
  EXPECT_EQ(with(concat(std::fixed, std::setprecision(3), plaquette)), "accepted");
  EXPECT_EQ(with(concat(std::scientific, std::setprecision(2), plaquette)), "accepted");
  EXPECT_THAT(with(concat(std::fixed, std::setprecision(3), plaquette + 1e-3)), says("plaquette"));
  EXPECT_THAT(with(concat(std::scientific, std::setprecision(2), plaquette - 1e-3)), says("plaquette"));
  EXPECT_THAT(with("nan"), says("PLAQUETTE"));
  field.observables.link_trace += 1e-5;
  EXPECT_THAT(outcome(sample(GaugeFormat::Nersc)), says("link trace"));
}

TEST_F(Refusing, ATruncatedOrOverlongFile) {
  for (const Variant& variant : all_variants()) {
    const std::string bytes = file_bytes(field, variant);
    for (const std::size_t size : {std::size_t{40}, bytes.size() / 2, bytes.size() - 9}) {
      EXPECT_THAT(outcome(bytes.substr(0, size)), says("truncated")) << variant << " at " << size;
    }
    EXPECT_THAT(outcome(bytes + std::string(576, 'x')), testing::AnyOf(says("size"), says("damaged"))) << variant;
  }
}

TEST_F(Refusing, OtherExtentsOfTheSameVolume) {
  const Lattice other(MPI_COMM_WORLD, {6, 4, 2, 4});
  for (const Variant& variant : all_variants()) {
    const auto path = save(file_bytes(field, variant));
    EXPECT_THAT(refusal([&] { read(other, path); }), AllOf(says("2x4x6x4"), says("6x4x2x4"))) << variant;
  }
  for (const int count : {0, -1, 2, 3}) {
    EXPECT_THAT(refusal([&] { read(lattice, folder / "sample", {.tile = {1, count, 1, 1}}); }), says("tile"));
  }
}

TEST_F(Refusing, LinksThatAreNotFinite) {
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    field.links[field.links.size() - 5] = bad;
    for (const Variant& variant : all_variants()) {
      EXPECT_THAT(outcome(file_bytes(field, variant)), says("not finite")) << variant;
    }
  }
}

TEST_F(Refusing, AForeignFileIsCalledWhatItIs) {
  FermionField spinor(lattice, {}, Precision::Double);
  const auto check = [&](const std::filesystem::path& path, const std::string& cause) {
    EXPECT_THAT(refusal([&] { read(lattice, path); }), says(cause));
    EXPECT_THAT(refusal([&] { read_fermion(spinor, path); }), says(cause));
  };
  check(folder, "directory");
  check(folder / "absent", "No such file");
  check(save(""), "empty");
  check(save("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"), "Git LFS pointer");
  check(save("\x1f\x8b\x08\x08 and so on"), "gzip");
  check(save("PK\x03\x04 and so on"), ".npz");
  check(save("\x1b[2Jprose"), "begins with \"?[2Jprose\"");
}

TEST_F(Refusing, ABadHeaderValueIsNamed) {
  const std::string nersc = sample(GaugeFormat::Nersc);
  EXPECT_THAT(outcome(replaced(nersc, "DIMENSION_2 = 4\n", "")), says("no DIMENSION_2"));
  EXPECT_THAT(outcome(replaced(nersc, "_2 = 4", "_2 = -4")), says("DIMENSION_2 is \"-4\""));
  EXPECT_THAT(outcome(replaced(nersc, "_2 = 4", "_2 = 4\nDIMENSION_2 = 6")), says("DIMENSION_2 is both"));
  EXPECT_THAT(outcome(replaced(nersc, "_2 = 4", "_2 = 2147483647")), says("size"));
  EXPECT_THAT(outcome(replaced(nersc, "SU3", "SU2")), says("DATATYPE"));
  EXPECT_THAT(outcome(replaced(nersc, "IEEE64BIG", "TIDSP32")), says("FLOATING_POINT"));
  EXPECT_THAT(outcome(replaced(nersc, "\n", std::string(1 << 20, '\n'))), says("1 MB"));

  const std::string ildg = sample(GaugeFormat::Ildg);
  const std::string scidac = sample(GaugeFormat::Scidac);
  EXPECT_THAT(outcome(replaced(ildg, "su3gauge", "su2gauge")), says("su2gauge"));
  EXPECT_THAT(outcome(replaced(ildg, "<precision>64", "<precision>16")), says("<precision>"));
  EXPECT_THAT(outcome(replaced(ildg, "<lz>6", "<lz>8")), says("size"));
  EXPECT_THAT(outcome(ildg + lime_record("scidac-private-file-xml", "<dims>6 4 2 4</dims>")), says("6x4x2x4"));
  EXPECT_THAT(outcome(lime_record("xlf-info", std::string((1 << 20) + 1, ' ')) + replaced(ildg, "xlf", "old")),
              says("1 MB"));
  EXPECT_THAT(outcome(replaced(scidac, "<typesize>144", "<typesize>192")), says("holds no gauge field"));
  EXPECT_THAT(outcome(replaced(scidac, "4 </dims><volfmt>0", "8 </dims><volfmt>2")), says("partitioned"));

  std::string milc = file_bytes(field, {.format = GaugeFormat::Milc, .bits = 32});
  milc[87] = 1;
  EXPECT_THAT(outcome(milc), says("site list"));

  const std::string npy = sample(GaugeFormat::Npy);
  EXPECT_THAT(outcome(replaced(npy, ">c16", ">f16")), says("complex64 or complex128"));
  EXPECT_THAT(outcome(replaced(npy, "4, 3, 3", "3, 3, 4")), says("(t, z, y, x, 4, 3, 3)"));
  EXPECT_THAT(outcome(replaced(npy, "NUMPY\1", "NUMPY\4")), says("version 4"));
}

TEST_F(Refusing, AFermionArrayOfAnotherShapeOrLattice) {
  const auto path = folder / "doublet.npy";
  write_fermion(FermionField(lattice, {.slices = 2}, Precision::Double), path);
  EXPECT_THAT(refusal([&] { fermion_file_extents(MPI_COMM_WORLD, path, {}); }), says("(2, 4, 6, 4, 2, 4, 3)"));
  EXPECT_THAT(refusal([&] { fermion_file_extents(MPI_COMM_WORLD, path, {.slices = 3}); }), says("(3, t, z, y, x"));
  FermionField other(Lattice(MPI_COMM_WORLD, {4, 6, 4, 2}), {.slices = 2}, Precision::Double);
  EXPECT_THAT(refusal([&] { read_fermion(other, path); }), says("2x4x6x4"));
}

}  // namespace
}  // namespace kdslash::test
