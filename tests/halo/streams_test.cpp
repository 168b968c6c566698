// Transports, overlap, and the reuse of buffers from one application to the next.
#include <chrono>
#include <random>
#include <thread>

#include "core/system.hpp"
#include "core/waiting.hpp"
#include "kdslash/krylov.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

// Ranks along t, and each rank its own neighbour along the other axes.
Lattice lattice_with(Transport transport, bool overlap) {
  return lattice_of_parts({4, 4, 4, 4}, grid_along(3),
                          {.partition = all_axes, .transport = transport, .overlap = overlap});
}

// Why a transport cannot work on these ranks; empty if it can.
std::string obstacle(Transport transport) {
  try {
    check_transport(lattice_with(transport, true));
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Transports, ThoseThatCannotWorkAreRefusedWithTheCause) {
  EXPECT_EQ(obstacle(Transport::Auto) + obstacle(Transport::Host), "");
  EXPECT_THAT(obstacle(Transport::Peer),
              testing::MatchesRegex(build_info().peer_memory ? "" : ".*cannot share memory.*"));
  EXPECT_THAT(obstacle(Transport::Device),
              testing::MatchesRegex(mpi_awareness() != Awareness::No ? "" : ".*GPU-aware MPI.*"));
  const bool shared = ranks_share_a_gpu(rank_infos(MPI_COMM_WORLD));
  EXPECT_THAT(obstacle(Transport::Nccl), testing::MatchesRegex(shared ? ".*(no NCCL|share one).*" : "(.*no NCCL.*)?"));
}

TEST(Transports, AutoNamesWhatItTakes) {
  const Lattice lattice = lattice_of_parts({4, 4, 4, 4}, grid_along(3), {.partition = {true, false, false, true}});
  const bool shared = ranks_share_a_gpu(rank_infos(MPI_COMM_WORLD));
  // Between MPI's two transports, a GPU's trial decides.
  const char* const along_t = world_ranks() == 1                    ? "self"
                              : !shared && build_info().peer_memory ? "peer"
                              : mpi_awareness() == Awareness::Yes   ? "device|host"
                                                                    : "host";
  EXPECT_THAT(make_operator(GaugeField(lattice), Wilson{}).transports(),
              testing::ElementsAre("self", "none", "none", testing::MatchesRegex(along_t)));
}

class Over : public testing::TestWithParam<Transport> {
 protected:
  void SetUp() override {
    if (GetParam() == Transport::Device && mpi_awareness() == Awareness::Unknown) GTEST_SKIP() << "MPI may crash";
    if (const std::string cause = obstacle(GetParam()); !cause.empty()) GTEST_SKIP() << cause;
  }
};

TEST_P(Over, EveryOperatorAgrees) {
  for (const Action& action : all_actions()) {
    const GaugeField plain = random_gauge(lattice_with(GetParam(), true), gauge_seed);
    const Agreement agreement(plain, with_links(action, plain), two_variants(action));
    agreement.expect(plain, action, three_storages);
    agreement.expect(random_gauge(lattice_with(GetParam(), false), gauge_seed), action, double_storage);
  }
  if (GetParam() == Transport::Auto) return;
  EXPECT_THAT(make_operator(GaugeField(lattice_with(GetParam(), true)), Wilson{}).transports(),
              testing::Each(name(GetParam())));
}

// These faces are too large for kernels to reach in pinned memory, and for MPI to send without a reply.
TEST_P(Over, LargeFacesAgreeAlongEachAxis) {
  for (int axis = 0; axis < 4; ++axis) {
    Extents local = {10, 10, 10, 10};
    local.at(axis) = 2;
    const GaugeField gauge = random_gauge(
        lattice_of_parts(local, grid_along(axis), {.partition = all_axes, .transport = GetParam()}), gauge_seed);
    const Operator dirac = make_operator(gauge, Wilson{});
    const Expected expected(gauge, {Wilson{}, Form::Schur}, field_seed, Coverage::Sample);
    EXPECT_LE(expected.error(applied(dirac, random_field(dirac), {Form::Schur, Dagger::No})), 1e-12) << axis;
  }
}

// Operators and precisions take turns, each on the result of the last, and operators are made and destroyed between.
// They are close to the identity, so one stale face anywhere in the chain survives to its end.
Vector mixed_chain(Transport transport) {
  const GaugeField gauge = random_gauge(lattice_with(transport, true), gauge_seed);
  const std::array<Action, 3> actions = {Wilson{.kappa = 0.002}, Clover{.kappa = 0.002}, TwistedMass{.kappa = 0.002}};
  std::array<std::optional<Operator>, 4> operators;
  std::vector<FermionField> fields;
  fields.reserve(2 * precisions.size());
  for (int i = 0; i < 6; ++i) fields.emplace_back(gauge.lattice(), FieldShape{}, precisions.at(i % 3));
  FermionField last = fields[3];
  fill_random(last, field_seed);
  std::mt19937 choices(1);
  std::mt19937 delays(gauge.lattice().rank());
  for (int step = 0; step < 1000; ++step) {
    std::optional<Operator>& dirac = operators.at(choices() % 4);
    if (!dirac || choices() % 50 == 0) {
      const Action& action = actions.at(choices() % 3);
      dirac = make_operator(gauge, action, {.precision = precisions.at(choices() % 3)});
    }
    if (gauge.lattice().rank() == step / 100 % world_ranks() && delays() % 20 == 0)
      std::this_thread::sleep_for(std::chrono::microseconds(delays() % 2000));
    const auto precision = static_cast<int>(dirac->options().precision);
    copy(fields[precision], last);
    last = fields[3 + precision];
    dirac->apply(last, fields[precision], Form::Full, daggers.at(step % 2));
  }
  return values_of(last);
}

TEST_P(Over, AThousandChainedApplicationsEqualThoseOfHostBitForBit) {
  static const Vector expected = mixed_chain(Transport::Host);
  EXPECT_EQ(relative_error(mixed_chain(GetParam()), expected), 0);
}

struct Solved {
  Vector x;
  int iterations;
  unsigned waits;  // of the host, in the last solve
};

// In the first solve single hops come between the iterations, and change the set of ghosts that `peer` is at.
Solved solved_over(Transport transport, Method method) {
  const GaugeField gauge = weak_gauge(lattice_with(transport, true), gauge_seed);
  const Operator dirac = make_operator(gauge, Clover{.kappa = 0.12, .csw = 1}, {.rhs = 2});
  const SchurSystem system(dirac);
  FermionField b = system.make_field(), x = system.make_field(), odd = dirac.make_field(Sites::Odd);
  fill_random(b, field_seed);
  const auto hop = [&](int /*iteration*/, double /*residual*/) { dirac.apply(odd, b, Form::Hop); };
  EXPECT_TRUE(solve(system, system, x, b, {.tolerance = 1e-4, .method = method, .progress = hop}).converged);
  fill_zero(x);
  unsigned first = 0, last = 0;
  const auto count = [&](int iteration, double /*residual*/) { (iteration == 1 ? first : last) = Waiting::begun; };
  const SolveResult result = solve(system, system, x, b, {.tolerance = 1e-11, .method = method, .progress = count});
  EXPECT_TRUE(result.converged) << result.failure;
  return {values_of(x), result.sources.front().iterations, last - first};
}

// With `peer` and `nccl`, the sums go the way of the faces.
TEST_P(Over, SolvesAgreeWithThoseOfHostAndOnAGpuSeldomWait) {
  for (const Method method : {Method::Cg, Method::BiCgStab}) {
    const Solved found = solved_over(GetParam(), method), expected = solved_over(Transport::Host, method);
    EXPECT_LE(relative_error(found.x, expected.x), 1e-9) << name(method);
    EXPECT_NEAR(found.iterations, expected.iterations, 0.1 * expected.iterations) << name(method);
    if (!build_info().gpu || GetParam() != Transport::Peer) continue;
    EXPECT_LT(found.waits, found.iterations) << name(method);
  }
}

INSTANTIATE_TEST_SUITE_P(Transports, Over,
                         testing::Values(Transport::Auto, Transport::Peer, Transport::Nccl, Transport::Device,
                                         Transport::Host),
                         [](const testing::TestParamInfo<Transport>& info) { return std::string(name(info.param)); });

class Peer : public testing::Test {
 protected:
  void SetUp() override {
    if (!build_info().peer_memory) GTEST_SKIP() << "this back end has no peer transport";
  }
};

// If apply waited for its faces, the first rank would never reach the barrier behind which the others wait.
TEST_F(Peer, OnAGpuTheHostOnlyQueues) {
  if (!build_info().gpu || world_ranks() == 1) GTEST_SKIP() << "needs a GPU and several ranks";
  const Operator dirac = make_operator(random_gauge(lattice_with(Transport::Peer, true), gauge_seed), Wilson{});
  const FermionField in = random_field(dirac);
  FermionField out = applied(dirac, in, {Form::Schur, Dagger::No});
  const Vector expected = values_of(out);
  if (dirac.lattice().rank() > 0) MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < 5; ++i) dirac.apply(out, in, Form::Schur);
  if (dirac.lattice().rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(relative_error(values_of(out), expected), 0);
}

TEST_F(Peer, RanksMayDestroyOperatorsInAnyOrder) {
  const GaugeField gauge = random_gauge(lattice_with(Transport::Peer, true), gauge_seed);
  for (int round = 0; round < 3; ++round) {
    std::array<std::optional<Operator>, 2> operators = {make_operator(gauge, Wilson{}), make_operator(gauge, Clover{})};
    operators.at(gauge.lattice().rank() % 2).reset();
    Agreement(gauge, Staggered{}, {{Form::Hop, Dagger::No}}).expect(gauge, Staggered{}, double_storage);
  }
}

TEST(NarrowFaces, HaveTheErrorOfTheirPrecision) {
  for (const Action& action : all_actions()) {
    const Extents local = even_and_odd_cells(action)[is_improved(action) ? 1 : 0];
    const GaugeField gauge =
        random_gauge(lattice_of_parts(local, grid_along(3), {.partition = {false, false, false, true}}), gauge_seed);
    const Expected expected(gauge, {with_links(action, gauge), Form::Full}, field_seed, Coverage::Whole);
    using enum Precision;
    for (const auto& [fields, faces] : {std::pair(Double, Single), {Double, Half}, {Single, Half}, {Half, Double}}) {
      const Operator dirac = make_operator(gauge, action, {.precision = fields, .halo_precision = faces});
      const double error = expected.error(applied(dirac, random_field(dirac), {Form::Full, Dagger::No}));
      EXPECT_EQ(dirac.tolerance(), tolerance(std::max(fields, faces), Reconstruct::Eighteen));
      EXPECT_LE(error, dirac.tolerance()) << name(action) << ' ' << name(fields) << ' ' << name(faces);
      EXPECT_GT(error, 1e-4 * dirac.tolerance()) << name(action) << ' ' << name(fields) << ' ' << name(faces);
    }
  }
}

TEST(Buffers, AlternatingOperatorsAndPrecisionsGiveWhatEachGivesAlone) {
  struct Run {
    Operator dirac;
    FermionField in;
    FermionField out;
    Vector alone;
  };
  const GaugeField gauge = random_gauge(lattice_with(Transport::Host, true), gauge_seed);
  std::vector<Run> runs;
  for (const Precision precision : precisions) {
    for (const Action& action : {Action(Wilson{}), Action(Covdev{.direction = 7}), Action(Staggered{}),
                                 Action(ImprovedStaggered{}), Action(DomainWall{.ls = 2})}) {
      const Operator dirac = make_operator(gauge, action, {.precision = precision});
      const FermionField in = random_field(dirac);
      runs.push_back({dirac, in, dirac.make_field(), values_of(applied(dirac, in, {Form::Hop, Dagger::No}))});
    }
  }
  for (const Dagger dagger : {Dagger::No, Dagger::Yes, Dagger::No}) {
    for (Run& run : runs) run.dirac.apply(run.out, run.in, Form::Hop, dagger);
  }
  for (const Run& run : runs) {
    EXPECT_EQ(relative_error(values_of(run.out), run.alone), 0) << describe(run.dirac, {Form::Hop, Dagger::No});
  }
}

// 200 applications, each on the result of the last, with no fence. The last rank falls behind now and then.
Vector chained(const Lattice& lattice, const Action& action, Form form) {
  const Operator dirac = make_operator(random_gauge(lattice, gauge_seed), action);
  FermionField a = random_field(dirac);
  FermionField b = dirac.make_field();
  for (int step = 0; step < 100; ++step) {
    if (lattice.rank() == lattice.ranks() - 1 && step % 25 == 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    dirac.apply(b, a, form);
    dirac.apply(a, b, form);
  }
  return values_of(a);
}

// These operators are close to unitary, so one stale face anywhere in the chain survives to its end.
TEST(Streams, ALongChainWithOneRankDelayedGivesWhatItGivesWithoutHalos) {
  const std::vector<std::pair<Action, Form>> chains = {{Wilson{.kappa = 0.002}, Form::Full},
                                                       {Covdev{.direction = 3}, Form::Hop},
                                                       {ImprovedStaggered{.mass = 30}, Form::SchurSym},
                                                       {DomainWall{.m5 = 30, .ls = 2}, Form::SchurSym}};
  for (const auto& [action, form] : chains) {
    const Vector alone = chained({MPI_COMM_SELF, lattice_with(Transport::Auto, true).global()}, action, form);
    const Vector without_overlap = chained(lattice_with(Transport::Auto, false), action, form);
    EXPECT_LE(relative_error(without_overlap, alone), 1e-12) << name(action);
    for (const Transport transport : {Transport::Auto, Transport::Peer, Transport::Host}) {
      if (transport == Transport::Peer && !build_info().peer_memory) continue;
      EXPECT_EQ(relative_error(chained(lattice_with(transport, true), action, form), without_overlap), 0)
          << name(action);
    }
  }
}

}  // namespace
}  // namespace kdslash::test
