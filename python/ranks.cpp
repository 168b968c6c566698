#include "ranks.hpp"

#include <map>
#include <thread>

#include "core/message.hpp"
#include "core/misuse.hpp"
#include "core/system.hpp"

namespace kdslash::python {
namespace {

// By their processes' numbers in MPI_COMM_WORLD.
std::map<std::vector<int>, Ranks> known;

// Threads would take their turns in another order on each rank, and mix up each other's messages.
void require_own_thread(int ranks) {
  if (is_forked_child && (ranks > 1 || build_info().backend != "Serial"))
    throw Error(
        "a forked process cannot use its parent's ranks, threads or GPU; start it with multiprocessing's spawn");
  if (ranks == 1) return;
  static const std::thread::id first = std::this_thread::get_id();
  if (std::this_thread::get_id() != first) throw Error("on several ranks, all calls must come from one thread");
}

// What a rank brings to a meeting. All take the largest of each.
struct Card {
  std::int64_t hash = 0;
  std::int64_t minus_hash = 0;
  std::int64_t leaving_rank = -1;
};

// A collective that does not block, so that a rank can leave several communicators in any order.
MPI_Request start_meeting(MPI_Comm comm, Card& card) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &card, 3, MPI_INT64_T, MPI_MAX, comm, &request);
  return request;
}

}  // namespace

Ranks& Ranks::of(MPI_Comm comm) {
  require_own_thread(ranks_in(comm));
  Ranks& ranks = known[world_ranks_of(comm)];
  ranks.count_ = ranks_in(comm);
  if (ranks.count_ > 1 && ranks.comm_ == MPI_COMM_NULL) MPI_Comm_dup(comm, &ranks.comm_);
  return ranks;
}

void Ranks::meet(const std::vector<std::string>& call) {
  require_own_thread(count_);
  if (count_ == 1) return;
  require_mpi(comm_, "kdslash");
  const auto hash = static_cast<std::int64_t>(std::hash<std::string>()(join(call)) >> 1U);
  Card card = {hash, -hash, absent_};
  if (absent_ < 0) {
    MPI_Request request = start_meeting(comm_, card);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  absent_ = static_cast<int>(card.leaving_rank);
  if (absent_ >= 0) throw Error(concat("rank ", absent_, " has left the program, and every rank must make every call"));
  if (card.hash != -card.minus_hash) require_same(comm_, call);
}

void Ranks::leave_all(bool failed) {
  if (is_forked_child || !mpi_is(MPI_Initialized) || mpi_is(MPI_Finalized) || ranks_in() == 1) return;
  if (failed) {
    // Others that fail alike get the time to say why.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  std::vector<Card> cards(known.size());
  std::vector<MPI_Request> requests;
  for (const auto& [members, ranks] : known) {
    if (ranks.count_ == 1 || ranks.absent_ >= 0) continue;
    Card& card = cards[requests.size()] = {.leaving_rank = rank_in(ranks.comm_)};
    requests.push_back(start_meeting(ranks.comm_, card));
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace kdslash::python
