// Valid files give the right values.
#include <gmock/gmock.h>

#include <algorithm>
#include <cctype>

#include "core/message.hpp"
#include "samples.hpp"

namespace kdslash::test {
namespace {

using testing::HasSubstr;
using Reading = FileTest;

double tolerance(const Variant& variant) { return variant.bits == 32 ? 3e-7 : variant.rows == 2 ? 1e-13 : 0; }

TEST_F(Reading, EveryVariantGivesItsLinksAndPlaquetteOnEveryGrid) {
  const Field& field = standard_field();
  const auto lattices = every_grid(field.extents);
  ASSERT_FALSE(lattices.empty());
  for (const Variant& variant : all_variants()) {
    const auto path = save(file_bytes(field, variant));
    EXPECT_EQ(gauge_file_extents(MPI_COMM_WORLD, path), field.extents) << variant;
    for (const Lattice& lattice : lattices) {
      SCOPED_TRACE(concat(variant, " on ", to_string(lattice.grid())));
      const GaugeFile file = read(lattice, path);
      EXPECT_EQ(file.format, variant.format);
      EXPECT_EQ(file.has_checksum, variant.has_checksum());
      EXPECT_LE(distance(file.gauge, field), tolerance(variant));
      EXPECT_NEAR(file.observables.plaquette, field.observables.plaquette, tolerance(variant) + 1e-13);
      EXPECT_EQ(warnings.empty(), variant.has_checksum()) << warnings;
    }
  }
}

TEST_F(Reading, TilesRepeatTheFieldWhereverTheRanksCutThem) {
  const Field field({2, 4, 6, 2});
  for (const Extents& tile : {Extents{3, 1, 2, 2}, Extents{2, 3, 1, 1}}) {
    Extents global = field.extents;
    for (int axis = 0; axis < 4; ++axis) global[axis] *= tile[axis];
    const auto lattices = every_grid(global);
    for (const Variant& variant : all_variants()) {
      if (variant.rows == 2 || (variant.bits == 32 && variant.format != GaugeFormat::Milc)) continue;
      const auto path = save(file_bytes(field, variant));
      for (const Lattice& lattice : lattices) {
        const GaugeFile file = read(lattice, path, {.tile = tile});
        EXPECT_LE(distance(file.gauge, field), tolerance(variant)) << variant << " on " << to_string(lattice.grid());
        EXPECT_EQ(file.has_checksum, variant.has_checksum());
      }
    }
  }
}

TEST_F(Reading, ALatticeOfManyChunksIsWholeAndReportsProgress) {
  const Field& field = standard_field();
  const Lattice lattice(MPI_COMM_WORLD, {16, 12, 16, 12});
  for (const Variant& variant :
       {Variant{.format = GaugeFormat::Ildg}, Variant{.format = GaugeFormat::OpenQcd, .order = std::endian::little},
        Variant{.format = GaugeFormat::Npy, .fortran = true}}) {
    std::vector<double> done;
    const ReadOptions options = {.tile = {4, 2, 2, 1}, .progress = [&](double fraction) { done.push_back(fraction); }};
    EXPECT_EQ(distance(read(lattice, save(file_bytes(field, variant)), options).gauge, field), 0) << variant;
    ASSERT_GT(done.size(), 1);
    EXPECT_TRUE(std::ranges::is_sorted(done));
    EXPECT_EQ(done.back(), 1);
  }
}

TEST_F(Reading, TheOpenQcdOrdersAreToldApartInAHotField) {
  Field field = standard_field();
  const GaugeField hot = random_gauge(Lattice(MPI_COMM_SELF, field.extents), 3);
  field.links = local_links(hot);
  field.observables = measure(hot);
  for (const auto format : {GaugeFormat::OpenQcd, GaugeFormat::DdAlphaAmg}) {
    const auto path = save(file_bytes(field, {.format = format, .order = std::endian::little}));
    EXPECT_EQ(distance(read(Lattice(MPI_COMM_WORLD, field.extents), path).gauge, field), 0);
  }
}

TEST_F(Reading, ANerscHeaderMayBeSpeltInOtherWays) {
  const Field& field = standard_field();
  const Lattice lattice(MPI_COMM_WORLD, field.extents);
  const std::string clean = file_bytes(field, {.format = GaugeFormat::Nersc, .bits = 32});
  const std::string header = clean.substr(0, clean.find("END_HEADER\n") + 11);
  const auto each = [&](const std::function<std::string(char)>& spell) {
    std::string text;
    for (const char c : header) text += spell(c);
    return text;
  };
  for (const std::string& text :
       {each([](char c) { return c == '\n' ? "\r\n" : std::string(1, c); }),
        each([](char c) { return c == ' ' ? "" : std::string(1, c); }),
        each([](char c) { return c == '=' ? "\t  =  \t" : std::string(1, c); }),
        each([](char c) { return std::string(1, static_cast<char>(std::tolower(c))); }),
        replaced(header, "IEEE32BIG", "IEEE32"), replaced(header, "FLOATING_POINT = IEEE32BIG\n", ""),
        replaced(header, "CHECKSUM = ", "\nID =\nNOTE = a = END_HEADER\nDIMENSION_1 = 4\nCHECKSUM =   0x")}) {
    const GaugeFile file = read(lattice, save(text + clean.substr(header.size())));
    EXPECT_LE(distance(file.gauge, field), 3e-7) << text;
    EXPECT_TRUE(file.has_checksum) << text;
  }
}

TEST_F(Reading, NerscDataMayBeginWithANewline) {
  Field field = standard_field();
  const auto bits = std::bit_cast<std::uint64_t>(field.links[0].real());
  field.links[0].real(std::bit_cast<double>(bits >> 8 << 8 | '\n'));
  const auto path = save(file_bytes(field, {.format = GaugeFormat::Nersc, .order = std::endian::little}));
  EXPECT_EQ(distance(read(Lattice(MPI_COMM_WORLD, field.extents), path).gauge, field), 0);
}

TEST_F(Reading, LimeRecordsMayComeInAnyOrderAmongOthers) {
  const Field& field = standard_field();
  for (const auto format : {GaugeFormat::Ildg, GaugeFormat::Scidac}) {
    auto records = lime_records(field, {.format = format});
    records.insert(records.begin() + 2, lime_record("unknown", "<lx>2</lx>"));
    std::ranges::reverse(records);
    const GaugeFile file = read(Lattice(MPI_COMM_WORLD, field.extents), save(joined(records)));
    EXPECT_EQ(distance(file.gauge, field), 0);
    EXPECT_TRUE(file.has_checksum);
  }
}

TEST_F(Reading, OfSeveralLimeFieldsTheFirstGaugeFieldIsReadWithItsOwnChecksum) {
  const Field& field = standard_field();
  const std::string spinor =
      lime_record("scidac-private-record-xml", "<typesize>192</typesize><datacount>3</datacount>") +
      lime_record("scidac-binary-data", "spinor") + lime_record("scidac-checksum", "<suma>1</suma><sumb>2</sumb>");
  const auto path = save(spinor + file_bytes(field, {.format = GaugeFormat::Scidac}) +
                         file_bytes(field, {.format = GaugeFormat::Scidac, .bits = 32}));
  const GaugeFile file = read(Lattice(MPI_COMM_WORLD, field.extents), path);
  EXPECT_EQ(distance(file.gauge, field), 0);
  EXPECT_TRUE(file.has_checksum);
  EXPECT_THAT(warnings, HasSubstr("2 gauge fields"));
}

TEST_F(Reading, ABareBinaryRecordTakesTheLatticesExtents) {
  const Field& field = standard_field();
  for (const int bits : {32, 64}) {
    const Variant variant = {.format = GaugeFormat::Ildg, .bits = bits};
    const auto path = save(lime_records(field, variant)[2]);
    EXPECT_EQ(gauge_file_extents(MPI_COMM_WORLD, path), std::nullopt);
    EXPECT_LE(distance(read(Lattice(MPI_COMM_WORLD, field.extents), path).gauge, field), tolerance(variant));
    for (const Extents& wrong : {Extents{4, 6, 4, 12}, Extents{4, 6, 8, 24}}) {
      EXPECT_THAT(refusal([&] { read(Lattice(MPI_COMM_WORLD, wrong), path); }), HasSubstr("records no extents"));
    }
  }
}

TEST_F(Reading, AMissingChecksumGivesAWarning) {
  const Field& field = standard_field();
  const auto sample = [&](GaugeFormat format) { return file_bytes(field, {.format = format}); };
  for (const std::string& bytes : {replaced(sample(GaugeFormat::Nersc), "CHECKSUM", "COMMENT"),
                                   replaced(sample(GaugeFormat::Ildg), "scidac-checksum", "another-records"),
                                   replaced(sample(GaugeFormat::Scidac), "scidac-checksum", "another-records")}) {
    EXPECT_FALSE(read(Lattice(MPI_COMM_WORLD, field.extents), save(bytes)).has_checksum);
    EXPECT_THAT(warnings, HasSubstr("sample has no checksum"));
  }
}

TEST_F(Reading, AnAntiperiodicSignStaysInTheLinksAndOnTheLastTileAlone) {
  Field field = standard_field();
  for (std::size_t i = field.links.size() / 12 * 11; i < field.links.size(); ++i) {
    if (i % 36 >= 27) field.links[i] *= -1;
  }
  const auto path = save(file_bytes(field, {.format = GaugeFormat::Scidac}));
  EXPECT_EQ(distance(read(Lattice(MPI_COMM_WORLD, field.extents), path).gauge, field), 0);
  EXPECT_TRUE(read(Lattice(MPI_COMM_WORLD, {4, 6, 8, 24}), path, {.tile = {1, 1, 1, 2}}).observables.antiperiodic_sign);
}

TEST_F(Reading, FermionArraysOfEveryShapeAndTypeAreReadAndWrittenInTheirOrder) {
  const Extents extents = {4, 6, 8, 2};
  const auto lattices = every_grid(extents);
  for (const FieldShape shape : {FieldShape{4, 1}, FieldShape{1, 1}, FieldShape{4, 5}, FieldShape{1, 2}}) {
    std::vector<int> axes = {2, 8, 6, 4, 3};
    if (shape.spins > 1) axes.insert(axes.end() - 1, shape.spins);
    if (shape.slices > 1) axes.insert(axes.begin(), shape.slices);
    Values values(volume(extents) * shape.slices * shape.numbers_per_slice());
    for (int i = 0; i < std::ssize(values); ++i) values[i] = {i + 0.5, -2.0 * i - 1};
    const std::string expected = npy_bytes(values, axes, {.format = GaugeFormat::Npy, .order = std::endian::little});
    std::size_t turn = 0;
    for (const Variant& variant : all_variants()) {
      if (variant.format != GaugeFormat::Npy) continue;
      SCOPED_TRACE(concat(variant, ", ", shape.spins, " spins, ", shape.slices, " slices"));
      const auto path = save(npy_bytes(values, axes, variant));
      EXPECT_EQ(fermion_file_extents(MPI_COMM_WORLD, path, shape), extents);
      FermionField field(lattices[turn++ / 2 % lattices.size()], shape, Precision::Double);
      read_fermion(field, path);

      const auto corner = field.gather(std::vector{Coordinates{1, 2, 3, 1}});
      const auto site = 1 + 4 * (2 + 6 * (3 + 8));
      const auto last = (volume(extents) * (shape.slices - 1) + site + 1) * shape.numbers_per_slice() - 1;
      EXPECT_LT(std::abs(corner.back() - values[last]), 1e-10);

      write_fermion(field, folder / "out.npy");
      const std::string written = contents(folder / "out.npy");
      ASSERT_EQ(written.size(), expected.size());
      EXPECT_EQ(written.substr(0, 128), expected.substr(0, 128));
      Values back(values.size());
      written.copy(reinterpret_cast<char*>(back.data()), written.size(), 128);
      // The field's change of spin basis rounds.
      EXPECT_TRUE(std::ranges::equal(back, values, [](auto a, auto b) { return std::norm(a - b) < 1e-20; }));
    }
  }
}

TEST_F(Reading, AFermionArrayOfManyChunksIsWhole) {
  const Lattice lattice(MPI_COMM_WORLD, {24, 16, 10, 12});
  FermionField original(lattice, {}, Precision::Double);
  fill_random(original, 7);
  write_fermion(original, folder / "written.npy");
  Values values(12 * lattice.global_volume());
  for (int i = 0; i < std::ssize(values); ++i) values[i] = random_component(7, i / 12, 0, i % 12);
  const auto fortran = save(npy_bytes(values, {12, 10, 16, 24, 4, 3}, {.format = GaugeFormat::Npy, .fortran = true}));
  for (const auto& path : {folder / "written.npy", fortran}) {
    FermionField field(lattice, {}, Precision::Double);
    read_fermion(field, path);
    axpby(-1, original, 1, field);
    EXPECT_LT(norm2(field), 1e-20) << path;
  }
}

}  // namespace
}  // namespace kdslash::test
