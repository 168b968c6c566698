// A program that misuses the library is told so. MPI starts once in a process, so this is one test.
#include <gmock/gmock.h>

#include <climits>

#include "kdslash/kdslash.hpp"

namespace kdslash {
namespace {

// NOLINTBEGIN(bugprone-use-after-move)

auto refuses(const std::string& cause) { return testing::ThrowsMessage<Error>(testing::ContainsRegex(cause)); }

template <class Handle, class Use>
void expect_refusal_once_moved(Handle handle, const Use& use) {
  const Handle other = std::move(handle);
  EXPECT_THAT([&] { use(handle); }, refuses("moved from"));
}

void misuse_values(const GaugeField& gauge, FermionField field) {
  const Lattice& lattice = gauge.lattice();
  std::vector<std::complex<double>> site(36);
  for (const std::int64_t first : {LLONG_MAX, LLONG_MIN, -1LL, 16LL}) {
    EXPECT_THAT([&] { field.write(0, first, site); }, refuses("do not fit"));
    EXPECT_THAT([&] { gauge.read(first, site); }, refuses("do not fit"));
    EXPECT_THAT([&] { lattice.global_coordinates(first); }, refuses("local site"));
  }
  EXPECT_THAT([&] { lattice.neighbour(4, 1); }, refuses("axis"));
  EXPECT_THAT([&] { Lattice(MPI_COMM_NULL, lattice.global()); }, refuses("MPI_COMM_NULL"));
  EXPECT_THAT([&] { Lattice(MPI_COMM_WORLD, lattice.global(), {.transport = Transport(9)}); },
              refuses("transport must be one of"));
  EXPECT_THAT([&] { FermionField(lattice, {}, Precision(3)); }, refuses("Precision"));
  EXPECT_THAT([&] { field.part(Sites(3)); }, refuses("Sites"));
  EXPECT_THAT([&] { make_operator(gauge, Wilson{}, {.reconstruct = Reconstruct(13)}); },
              refuses("reconstruct must be one of.*18"));
  EXPECT_THAT([&] { make_operator(gauge, Wilson{}, {.time_boundary = TimeBoundary(2)}); },
              refuses("time_boundary must be one of"));
  EXPECT_THAT([&] { Solver(gauge, Wilson{}, {}, {.method = Method(20)}); }, refuses("solver must be one of"));
  EXPECT_THAT([&] { write_gauge(gauge, "never", GaugeFormat(20)); }, refuses("GaugeFormat"));
  const Operator dirac = make_operator(gauge, Wilson{});
  EXPECT_THAT([&] { dirac.apply(field, dirac.make_field(), Form(20)); }, refuses("Form"));
  EXPECT_THAT([&] { dirac.apply(field, dirac.make_field(), Form::Hop, Dagger(2)); }, refuses("Dagger"));

  expect_refusal_once_moved(field, [](const auto& moved) { norm2(moved); });
  expect_refusal_once_moved(gauge, [](const auto& moved) { measure(moved); });
  expect_refusal_once_moved(lattice, [](const auto& moved) { const GaugeField unit(moved); });
  expect_refusal_once_moved(dirac, [](const auto& moved) { moved.make_field(); });
  expect_refusal_once_moved(Solver(gauge, Wilson{}), [](const auto& moved) { moved.make_field(); });
}

TEST(Misuse, BeforeDuringAndAfterTheRuntimeIsNamed) {
  EXPECT_THAT([] { Lattice(MPI_COMM_WORLD, {2, 2, 2, 2}); }, refuses("Runtime"));
  EXPECT_THAT([] { gauge_file_extents(MPI_COMM_WORLD, "links"); }, refuses("Runtime"));
  EXPECT_THAT(fence, refuses("Runtime"));

  int argc = 0;
  std::optional<Runtime> runtime(std::in_place, argc, nullptr);
  const Lattice lattice(MPI_COMM_WORLD, {2, 2, 2, 2}, {.partition = {true}, .transport = Transport::Host});
  std::optional<FermionField> field(std::in_place, lattice, FieldShape{}, Precision::Double);
  std::optional<Operator> dirac = make_operator(GaugeField(lattice), Wilson{});
  misuse_values(GaugeField(lattice), *field);

  runtime.reset();
  EXPECT_THAT([&] { norm2(*field); }, refuses("Runtime"));
  EXPECT_THAT([&] { const GaugeField unit(lattice); }, refuses("Runtime"));
  EXPECT_THAT([&] { runtime.emplace(argc, nullptr); }, refuses("cannot start after"));
  std::vector<std::string> warnings;
  set_warning_handler([&](const std::string& text) { warnings.push_back(text); });
  field.reset();
  dirac.reset();
  set_warning_handler(nullptr);
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("FermionField outlived the Runtime"),
                                             testing::HasSubstr("Operator outlived")));
}

// NOLINTEND(bugprone-use-after-move)

}  // namespace
}  // namespace kdslash
