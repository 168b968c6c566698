// How `auto` chooses on a machine of GPUs, which a host pretends to be, and how it meets faults of NCCL, MPI and IPC.
#include <thread>

#include "halo/mock_nccl.hpp"
#include "halo/transport_choice.hpp"
#include "support.hpp"

namespace kdslash::test {
namespace {

using mock::Fault;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A transport that works, but for what `flaw` does at the end of each exchange.
class Flawed : public FaceTransport {
 public:
  using Flaw = std::function<void(const FaceTransport&)>;

  Flawed(std::unique_ptr<FaceTransport> sound, Flaw flaw) : sound_(std::move(sound)), flaw_(std::move(flaw)) {}

  SideBuffers buffers(int side) const override { return sound_->buffers(side); }
  void start() override { sound_->start(); }
  void send(const Space& packing) override { sound_->send(packing); }
  void finish() override {
    sound_->finish();
    flaw_(*sound_);
  }
  void decline() override { sound_->decline(); }

 private:
  std::unique_ptr<FaceTransport> sound_;
  Flaw flaw_;
};

void dawdle(const FaceTransport& /*transport*/) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }

// The library starts NCCL once for each order of the ranks, so each test takes an order that no other has had.
std::shared_ptr<MPI_Comm> ranks_in_a_new_order() {
  static std::array order = {0, 1, 2, 3};
  EXPECT_TRUE(std::ranges::next_permutation(order).found);
  auto comm = own_communicator();
  MPI_Comm_split(MPI_COMM_WORLD, 0, order.at(rank_in()), comm.get());
  return comm;
}

// Four ranks along t, each on a node of its own.
class Choice : public testing::Test {
 protected:
  Choice() {
    mock::nccl = {.comm = *comm_};
    nccl_deadline = 600;
    network_.gpu = true;
    network_.peer = [](auto&&...) { return PeerOffer{.transport = nullptr}; };
    network_.nccl = [this](const Lattice& lattice, const SidePacks& packs) {
      return with_flaw(Carrier::Nccl, make_mock_nccl_transport(lattice, packs));
    };
    network_.mpi = [this](const Lattice& lattice, const SidePacks& packs, Transport kind) {
      return with_flaw(kind == Transport::Host ? Carrier::Host : Carrier::Device,
                       make_mpi_transport(lattice, packs, kind));
    };
  }
  ~Choice() override { set_warning_handler(handler_); }

  std::unique_ptr<FaceTransport> with_flaw(Carrier carrier, std::unique_ptr<FaceTransport> sound) {
    if (!flaws_.contains(carrier)) return sound;
    return std::make_unique<Flawed>(std::move(sound), flaws_.at(carrier));
  }

  bool is_faulty_rank() const { return rank_in(*comm_) == 2; }

  void slow_down(Carrier carrier) {
    if (is_faulty_rank()) flaws_[carrier] = dawdle;
  }

  void plant(Fault fault, int good_groups = 0) {
    mock::nccl.fault = is_faulty_rank() ? fault : Fault::None;
    mock::nccl.good_groups = good_groups;
    if (is_faulty_rank() && fault >= Fault::NeverStarts && fault <= Fault::NeverConnects) nccl_deadline = 1;
  }

  Lattice routed(Transport asked = Transport::Auto) const {
    const Lattice lattice(*comm_, {4, 4, 4, 16}, {.grid = grid_along(3), .transport = asked});
    routes_of(lattice, network_);
    return lattice;
  }

  // Those of this rank.
  std::set<Carrier> carriers() const {
    const auto sides = routed().routes().sides;
    return {sides[6], sides[7]};
  }

  // Those of rank 0, on every rank.
  std::string warnings() {
    broadcast_text(*comm_, 0, warnings_);
    return warnings_;
  }

  std::shared_ptr<MPI_Comm> comm_ = ranks_in_a_new_order();
  Network network_;
  std::map<Carrier, Flawed::Flaw> flaws_;
  std::string warnings_;
  WarningHandler handler_ = set_warning_handler([this](const std::string& text) { warnings_ += text; });
};

TEST_F(Choice, EveryRankAvoidsWhatIsSlowOnOne) {
  const std::array rivals = {Carrier::Nccl, Carrier::Device, Carrier::Host};
  for (const Carrier fast : rivals) {
    for (const Carrier carrier : rivals) slow_down(carrier);
    flaws_.erase(fast);
    EXPECT_THAT(carriers(), ElementsAre(fast));
  }
  EXPECT_THAT(warnings(), IsEmpty());
  EXPECT_EQ(mock::nccl.starts, 2);
}

TEST_F(Choice, NcclIsGivenUpWhenItLosesAndStartsAgainIfItIsNamed) {
  slow_down(Carrier::Nccl);
  EXPECT_THAT(carriers(), testing::Not(testing::Contains(Carrier::Nccl)));
  EXPECT_EQ(std::pair(mock::nccl.starts, mock::nccl.aborts), std::pair(2, 2));
  EXPECT_NE(make_transport(routed(Transport::Nccl), Carrier::Nccl, {0, 0, 0, 0, 0, 0, 63, 63}, network_), nullptr);
  EXPECT_EQ(std::pair(mock::nccl.starts, mock::nccl.aborts), std::pair(4, 2));
}

TEST_F(Choice, AStalledKernelOfTheScoutIsAbortedBeforeTheIdleWorker) {
  plant(Fault::Stalls, 2);
  make_mock_nccl_sum(*comm_);
  EXPECT_THAT([&] { make_mock_nccl_sum(*comm_); }, testing::ThrowsMessage<Error>(HasSubstr("has not answered")));
  EXPECT_EQ(std::pair(mock::nccl.aborts, mock::nccl.hung_aborts), std::pair(2, 0));
}

// Ranks 0 and 2 are no neighbours, so no face would show this.
TEST_F(Choice, PeerSumsAreRefusedIfWritesBetweenOnePairNeverArrive) {
  const PeerSum sum = make_peer_sum(*comm_);
  static PeerSum::Line nowhere;
  if (is_faulty_rank()) sum.lines[0].other_end = &nowhere;
  for (int rank = 0; rank < 4; ++rank) sum.lines[rank].words[0][0] = 0;
  MPI_Barrier(*comm_);
  EXPECT_THAT([&] { try_peer_sum(*comm_, sum); },
              testing::ThrowsMessage<Error>(HasSubstr("rank 2 wrote did not arrive at rank 0")));
}

// As if a GPU had started the waiting teams, and had no room for those that pack.
TEST(Handshake, AThreadThatWaitsPacksEveryItemIfNoTeamDoes) {
  for (const int items : {0, 100}) {
    HaloFlags flags = {};
    Handshake own = {&flags, 0b11, 0, {&flags.arrived[1], &flags.arrived[0]}, items};
    own.share_among_teams_of(32);
    std::vector<int> packed(items);
    own.await(0b01, [&](int item) { ++packed.at(item); });
    EXPECT_THAT(packed, testing::Each(1));
    EXPECT_EQ(flags.arrived[0] + flags.arrived[1], 2U);
  }
}

TEST_F(Choice, IsMadeOnceForALatticeAndThoseThatAreResizedFromIt) {
  const Lattice lattice = routed();
  const int groups = mock::nccl.groups;
  EXPECT_GT(groups, 0);
  EXPECT_EQ(routes_of(lattice.resized({2, 2, 2, 8}), network_).sides, lattice.routes().sides);
  EXPECT_EQ(mock::nccl.groups, groups);
}

TEST_F(Choice, WhatAMachineLacksIsPassedOverSilently) {
  network_.nccl = [](auto&&...) -> std::unique_ptr<FaceTransport> { throw NotOffered("there is none"); };
  network_.awareness = is_faulty_rank() ? Awareness::Unknown : Awareness::Yes;
  flaws_[Carrier::Device] = [](const FaceTransport&) { ADD_FAILURE() << "MPI may crash"; };
  EXPECT_THAT(carriers(), ElementsAre(Carrier::Host));
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(Choice, AnMpiThatSpoilsAFaceGivesWay) {
  slow_down(Carrier::Nccl);
  if (is_faulty_rank())
    flaws_[Carrier::Device] = [](const FaceTransport& transport) { ++transport.buffers(7).ghost[62].words[3]; };
  EXPECT_THAT(carriers(), ElementsAre(Carrier::Host));
  EXPECT_THAT(warnings(), HasSubstr("device failed its trial, and is not used: a face from rank 1 arrived wrong"));
}

TEST_F(Choice, FacesWhoseIpcFailsGoThroughTheHost) {
  // Ranks 0 and 1 share a node, as do 2 and 3.
  const int inside = 6 + rank_in(*comm_) % 2;
  network_.peer = [&](const Lattice&, const SidePacks& packs, bool) {
    PeerOffer offer = {.transport = nullptr, .obstacle = "invalid device ordinal"};
    offer.missed.at(inside) = packs.at(inside);
    return offer;
  };
  slow_down(Carrier::Nccl);
  slow_down(Carrier::Host);
  const auto sides = routed().routes().sides;
  EXPECT_EQ(std::pair(sides.at(inside), sides.at(inside ^ 1)), std::pair(Carrier::Host, Carrier::Device));
  EXPECT_THAT(warnings(), HasSubstr("transport host: invalid device ordinal"));
  EXPECT_THAT([&] { routed(Transport::Peer); }, testing::ThrowsMessage<Error>(HasSubstr("invalid device ordinal")));
}

TEST_F(Choice, ARankWhoseNeighboursAreAllOnItsNodeJoinsTheTrial) {
  // Only the faces between ranks 3 and 0 leave the node.
  const int rank = rank_in(*comm_);
  network_.peer = [&](const Lattice&, SidePacks served, bool) {
    if (rank == 0 || rank == 3) served.at(rank == 3 ? 6 : 7) = 0;
    return PeerOffer{.transport = nullptr, .served = served};
  };
  flaws_[Carrier::Nccl] = flaws_[Carrier::Host] = dawdle;
  EXPECT_EQ(*carriers().rbegin(), rank == 0 || rank == 3 ? Carrier::Device : Carrier::Peer);
}

TEST_F(Choice, NcclByNameIsRefusedWhenItStalls) {
  plant(Fault::Stalls);
  const auto connect = [&] {
    make_transport(routed(Transport::Nccl), Carrier::Nccl, {0, 0, 0, 0, 0, 0, 63, 63}, network_);
  };
  EXPECT_THAT(connect, testing::ThrowsMessage<Error>(HasSubstr("has not answered in 1 s")));
  EXPECT_EQ(mock::nccl.aborts, 1);
}

TEST_F(Choice, AFaultOfNcclDuringARunIsAnErrorOfItsRank) {
  plant(Fault::Breaks, 2);
  const Lattice lattice(*comm_, {4, 4, 4, 16}, {.grid = grid_along(3)});
  const auto transport = make_mock_nccl_transport(lattice, {0, 0, 0, 0, 0, 0, 63, 63});
  const auto send = [&] { transport->send({}); };
  if (!is_faulty_rank()) return send();
  EXPECT_THAT(send, testing::ThrowsMessage<Error>(HasSubstr("remote error")));
  EXPECT_THAT(send, testing::ThrowsMessage<Error>(HasSubstr("remote error")));
  EXPECT_EQ(std::pair(mock::nccl.groups, mock::nccl.aborts), std::pair(3, 2));
}

TEST_F(Choice, NcclAddsUpSumsUntilItBreaks) {
  plant(Fault::Breaks, 3);
  const QueuedAllReduce sum = make_mock_nccl_sum(*comm_);
  std::array<double, 2> numbers = {1, 1.0 * rank_in(*comm_)};
  const auto again = [&] { sum(numbers.data(), 2); };
  again();
  EXPECT_THAT(numbers, ElementsAre(4, 6));
  if (!is_faulty_rank()) return again();
  EXPECT_THAT(again, testing::ThrowsMessage<Error>(HasSubstr("remote error")));
}

struct NcclFault {
  Fault fault;
  int good_groups;  // two connect, the third is checked, and eight more are timed
  const char* cause;
};

class FaultyNccl : public Choice, public testing::WithParamInterface<NcclFault> {};

TEST_P(FaultyNccl, IsAbortedEverywhereAndGivesWay) {
  plant(GetParam().fault, GetParam().good_groups);
  network_.awareness = Awareness::No;
  EXPECT_THAT(carriers(), ElementsAre(Carrier::Host));
  EXPECT_THAT(warnings(), testing::AllOf(HasSubstr("nccl failed its trial"), HasSubstr(GetParam().cause)));
  const int groups = mock::nccl.groups;
  EXPECT_THAT(carriers(), ElementsAre(Carrier::Host));
  const int started = GetParam().good_groups == 0 ? 1 : 2;
  EXPECT_EQ(std::tuple(mock::nccl.starts, mock::nccl.aborts, mock::nccl.groups), std::tuple(started, started, groups));
  EXPECT_EQ(mock::nccl.hung_aborts, 0);
}

INSTANTIATE_TEST_SUITE_P(Faults, FaultyNccl,
                         testing::Values(NcclFault{Fault::FailsToStart, 0, "system error"},
                                         NcclFault{Fault::NeverStarts, 0, "has not answered"},
                                         NcclFault{Fault::Stalls, 0, "has not answered"},
                                         NcclFault{Fault::Stalls, 10, "has not answered"},
                                         NcclFault{Fault::NeverConnects, 1, "has not answered"},
                                         NcclFault{Fault::Breaks, 0, "remote error"},
                                         NcclFault{Fault::Breaks, 1, "remote error"},
                                         NcclFault{Fault::SpoilsAFace, 2, "arrived wrong at rank 2"}));

TEST(OpenMpi, IsTrustedOnlyIfItsUcxAgrees) {
  EXPECT_EQ(open_mpi_awareness(true, Ucx::Absent), Awareness::Yes);
  EXPECT_EQ(open_mpi_awareness(true, Ucx::WithGpu), Awareness::Yes);
  EXPECT_EQ(open_mpi_awareness(true, Ucx::HostOnly), Awareness::Unknown);
  EXPECT_EQ(open_mpi_awareness(false, Ucx::WithGpu), Awareness::Unknown);
  EXPECT_EQ(open_mpi_awareness(false, Ucx::HostOnly), Awareness::No);
}

}  // namespace
}  // namespace kdslash::test
