// Faces as NCCL's or RCCL's sends and receives, and sums as its all-reduces, all of which run in the order of a stream.
#include "core/message.hpp"
#include "halo/transports/transport.hpp"

#ifdef KDSLASH_NCCL

#include KDSLASH_NCCL

#include <future>
#include <map>

#include "core/streams.hpp"
#include "core/system.hpp"
#include "core/vendor.hpp"
#include "lattice/routes.hpp"

namespace kdslash {
namespace {

void check(ncclResult_t status) {
  if (status != ncclSuccess && status != ncclInProgress)
    throw Error(concat("NCCL: ", ncclGetErrorString(status), ". ", ncclGetLastError(nullptr)));
}

// The calls of a non-blocking communicator return before they have ended, so a fault of the network becomes an error
// and not a hang. But each costs tens of microseconds. So that one is only the *scout*, which tries every connection
// first, and a blocking one does the work.
class NcclCommunicator {
 public:
  // Starting NCCL takes seconds, so all lattices on the same ranks share one attempt. Collective.
  static NcclCommunicator& of(MPI_Comm comm) {
    static std::map<std::vector<int>, NcclCommunicator> all;
    const auto [place, first] = all.try_emplace(world_ranks_of(comm));
    NcclCommunicator& nccl = place->second;
    if (first) nccl.gpu_is_shared_ = ranks_share_a_gpu(rank_infos(comm));
    if (nccl.gpu_is_shared_) throw NotOffered("NCCL needs a GPU for each rank, and some ranks share one");
    if (first) Kokkos::push_finalize_hook([&nccl] { nccl.abandon("Kokkos has ended"); });
    nccl.together(comm, [&] { nccl.require_alive(); });
    ++nccl.users_;
    return nccl;
  }

  using Calls = std::function<void(ncclComm_t)>;

  // NCCL connects ranks at their first calls of a kind, which is where it fails if it does. Collective.
  void connect(MPI_Comm comm, const Calls& calls) {
    for (ncclComm_t* handle : {&scout_, &worker_}) {
      if (*handle == nullptr) start(comm, *handle);
      together(comm, [&] {
        const Waiting waiting;
        call_within_deadline(calls, *handle);
        settle();
        await_stream();
      });
    }
  }

  // For calls that have been connected.
  void queue(const Calls& calls) {
    require_alive();
    calls(last_used_ = worker_);
    settle();
  }

  // Waits until the calls so far have ended, and `done` holds. At an error or the deadline it abandons and throws.
  void settle(const std::function<bool()>& done = [] { return true; }) try {
    const Waiting waiting;
    for (const Kokkos::Timer timer; timer.seconds() < nccl_deadline; std::this_thread::yield()) {
      require_alive();
      if (has_ended(scout_) && has_ended(worker_) && done()) return;
    }
    throw Error(no_answer());
  } catch (const Error& error) {
    abandon(error.what());
    throw;
  }

  void await_stream() {
    Event arrived;
    arrived.record(Space());
    settle([&] { return arrived.passed(); });
  }

  // If `step` throws on any rank, all abandon and throw. Collective.
  void together(MPI_Comm comm, const std::function<void()>& step) try {
    agree(comm, "", step);
  } catch (const Error& error) {
    abandon(error.what());
    throw;
  }

  void abandon(const std::string& cause) {
    abort();
    if (failure_.empty()) failure_ = cause;
  }

  // Without users it frees its buffers and threads, and starts again for the next.
  void decline() {
    if (--users_ == 0) abort();
  }

 private:
  static std::string no_answer() { return concat("NCCL has not answered in ", nccl_deadline, " s"); }

  // Unlike ncclCommDestroy, an abort waits for no other rank, and ends kernels that do. But it waits for the device, so
  // the communicator goes first whose kernel may be stalled there.
  void abort() {
    if (last_used_ == scout_) std::swap(scout_, worker_);
    for (ncclComm_t* handle : {&worker_, &scout_}) {
      if (*handle != nullptr) ncclCommAbort(std::exchange(*handle, nullptr));
    }
  }

  // Connections belong to a communicator, so the blocking one makes its own. Only another thread can end that call.
  void call_within_deadline(const Calls& calls, ncclComm_t handle) try {
    last_used_ = handle;
    std::future<void> guard;
    std::promise<void> running;  // its end wakes the guard, whose own end then waits for that
    guard = std::async(std::launch::async, [this, ended = running.get_future()] {
      if (ended.wait_for(std::chrono::duration<double>(nccl_deadline)) == std::future_status::timeout)
        abandon(no_answer());
    });
    calls(handle);
  } catch (const Error&) {
    require_alive();
    throw;
  }

  void require_alive() const {
    if (!failure_.empty()) throw Error(failure_);
  }

  static bool has_ended(ncclComm_t handle) {
    ncclResult_t state = ncclSuccess;
    if (handle != nullptr) check(ncclCommGetAsyncError(handle, &state));
    check(state);
    return state == ncclSuccess;
  }

  void start(MPI_Comm comm, ncclComm_t& handle) {
    ncclUniqueId id = {};
    together(comm, [&] { check(rank_in(comm) == 0 ? ncclGetUniqueId(&id) : ncclSuccess); });
    watched(MPI_Bcast, &id, sizeof id, MPI_BYTE, 0, comm);
    together(comm, [&] {
      ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
      config.blocking = &handle == &worker_ ? 1 : 0;
      const Waiting waiting;
      check(ncclCommInitRankConfig(&handle, ranks_in(comm), id, rank_in(comm), &config));
      settle();
    });
  }

  ncclComm_t scout_ = nullptr, worker_ = nullptr, last_used_ = nullptr;
  int users_ = 0;
  bool gpu_is_shared_ = false;
  std::string failure_;
};

class NcclTransport : public FaceTransport {
 public:
  // The faces for one neighbour make one message, in the order of the sides on which it receives them.
  NcclTransport(const Lattice& lattice, const SidePacks& packs) : nccl_(NcclCommunicator::of(lattice.comm())) {
    std::map<int, std::size_t> received;
    std::map<int, std::size_t> sent;
    std::array<std::size_t, 8> ghost_starts = {};
    std::array<std::size_t, 8> outgoing_starts = {};
    const auto place = [&](std::map<int, std::size_t>& sizes, int side) {
      std::size_t& size = sizes[neighbour_on(lattice, side)];
      return std::exchange(size, size + padded_packs(packs.at(side)));
    };
    for (int side = 0; side < 8; ++side) {
      if (packs.at(side) > 0) ghost_starts.at(side) = place(received, side);
      if (packs.at(side ^ 1) > 0) outgoing_starts.at(side ^ 1) = place(sent, side ^ 1);
    }
    for (const auto& [rank, size] : sent)
      messages_[rank] = {View<Pack*>("kdslash::halo::outgoing", size), View<Pack*>("kdslash::halo::ghost", size)};
    for (int side = 0; side < 8; ++side) {
      if (packs.at(side) == 0) continue;
      const Message& message = messages_.at(neighbour_on(lattice, side));
      buffers_.at(side) = {message.outgoing.data() + outgoing_starts.at(side),
                           message.ghost.data() + ghost_starts.at(side)};
    }
    nccl_.connect(lattice.comm(), [&](ncclComm_t handle) { exchange(handle, Space()); });
  }

  SideBuffers buffers(int side) const override { return buffers_.at(side); }
  void send(const Space& packing) override {
    nccl_.queue([&](ncclComm_t handle) { exchange(handle, packing); });
  }
  void await() override { nccl_.await_stream(); }
  void decline() override { nccl_.decline(); }
  void abandon(const std::string& cause) override { nccl_.abandon(cause); }

 private:
  struct Message {
    View<Pack*> outgoing;
    View<Pack*> ghost;
  };

  void exchange(ncclComm_t handle, const Space& space) const {
    const Stream stream = stream_of(space);
    check(ncclGroupStart());
    // A group's end reports the errors of its calls.
    for (const auto& [rank, message] : messages_) {
      const std::size_t bytes = message.ghost.size() * sizeof(Pack);
      ncclSend(message.outgoing.data(), bytes, ncclChar, rank, handle, stream);
      ncclRecv(message.ghost.data(), bytes, ncclChar, rank, handle, stream);
    }
    check(ncclGroupEnd());
  }

  NcclCommunicator& nccl_;
  std::map<int, Message> messages_;  // by rank
  std::array<SideBuffers, 8> buffers_ = {};
};

NcclCommunicator::Calls sum_of(double* numbers, int count) {
  return [=](ncclComm_t handle) {
    check(ncclAllReduce(numbers, numbers, count, ncclDouble, ncclSum, handle, stream_of(Space())));
  };
}

}  // namespace

QueuedAllReduce make_nccl_sum(MPI_Comm comm) {
  NcclCommunicator& nccl = NcclCommunicator::of(comm);
  const View<double> zero("kdslash::nccl::zero");
  nccl.connect(comm, sum_of(zero.data(), 1));
  return [&nccl](double* numbers, int count) { nccl.queue(sum_of(numbers, count)); };
}

std::unique_ptr<FaceTransport> make_nccl_transport(const Lattice& lattice, const SidePacks& packs) {
  return std::make_unique<NcclTransport>(lattice, packs);
}

}  // namespace kdslash

#else

std::unique_ptr<kdslash::FaceTransport> kdslash::make_nccl_transport(const Lattice& /*lattice*/,
                                                                     const SidePacks& /*packs*/) {
  throw NotOffered("this build has no NCCL or RCCL");
}

kdslash::QueuedAllReduce kdslash::make_nccl_sum(MPI_Comm /*comm*/) {
  throw NotOffered("this build has no NCCL or RCCL");
}

#endif
