#include "core/streams.hpp"

#include <mutex>
#include <vector>

#include "core/misuse.hpp"
#include "core/vendor.hpp"
#include "kdslash/kokkos.hpp"

namespace kdslash {
namespace {

Space new_instance() {
#if defined(KDSLASH_VENDOR)
  int lowest = 0;
  int highest = 0;
  Stream stream = nullptr;
  KDSLASH_CALL(DeviceGetStreamPriorityRange, &lowest, &highest);
  KDSLASH_CALL(StreamCreateWithPriority, &stream, KDSLASH_VENDOR(StreamNonBlocking), highest);
  return Space(stream);
#elif defined(KDSLASH_GPU)
  return Kokkos::Experimental::partition_space(Space(), std::vector<int>{1})[0];
#else
  return {};
#endif
}

// A marker must not land in a graph.
[[maybe_unused]] std::mutex recording;

}  // namespace

const Space& side_instance(int number) {
  static std::vector<Space> instances;
  if (instances.empty()) {
    instances = {new_instance(), new_instance()};
    Kokkos::push_finalize_hook([] { instances.clear(); });
  }
  return instances.at(number);
}

void order_after(const Space& later, const Space& earlier) {
  require_kokkos("order_after");
#ifdef KDSLASH_GPU
  if (later == earlier) return;
#endif
  Event queued;
  queued.record(earlier);
  queued.hold(later);
}

// HIP's graphs stay off until they have been run. A Kokkos tool would not see the kernels of a graph, and its fences
// cannot be recorded.
#ifdef KOKKOS_ENABLE_CUDA
bool Graph::available() { return !Kokkos::Tools::profileLibraryLoaded(); }
#else
bool Graph::available() { return false; }
#endif

#ifdef KDSLASH_VENDOR

using NativeEvent = KDSLASH_VENDOR(Event_t);
using NativeGraph = KDSLASH_VENDOR(GraphExec_t);

Event::Event() {
#ifdef KOKKOS_ENABLE_HIP
  // A packed face must have left the GPU's cache when its event has passed, since MPI reads it then.
  constexpr unsigned flags = hipEventDisableTiming | hipEventReleaseToSystem;
#else
  constexpr unsigned flags = cudaEventDisableTiming;
#endif
  KDSLASH_CALL(EventCreateWithFlags, reinterpret_cast<NativeEvent*>(&native_), flags);
}

Event::~Event() { static_cast<void>(KDSLASH_VENDOR(EventDestroy)(static_cast<NativeEvent>(native_))); }

void Event::record(const Space& space) {
  KDSLASH_CALL(EventRecord, static_cast<NativeEvent>(native_), stream_of(space));
}

bool Event::passed() const {
  const auto status = KDSLASH_VENDOR(EventQuery)(static_cast<NativeEvent>(native_));
  if (status != KDSLASH_VENDOR(ErrorNotReady)) check_call(status, "EventQuery");
  return status == KDSLASH_VENDOR(Success);
}

void Event::hold(const Space& space) const {
  KDSLASH_CALL(StreamWaitEvent, stream_of(space), static_cast<NativeEvent>(native_), 0);
}

Graph::Graph(const std::function<void()>& work) {
  const std::scoped_lock lock(recording);
  KDSLASH_VENDOR(Graph_t) graph = nullptr;
  KDSLASH_CALL(StreamBeginCapture, stream_of(Space()), KDSLASH_VENDOR(StreamCaptureModeRelaxed));
  work();
  KDSLASH_CALL(StreamEndCapture, stream_of(Space()), &graph);
  KDSLASH_CALL(GraphInstantiateWithFlags, reinterpret_cast<NativeGraph*>(&native_), graph, 0);
  KDSLASH_CALL(GraphDestroy, graph);
}

Graph::~Graph() { static_cast<void>(KDSLASH_VENDOR(GraphExecDestroy)(static_cast<NativeGraph>(native_))); }

void Graph::launch() const { KDSLASH_CALL(GraphLaunch, static_cast<NativeGraph>(native_), stream_of(Space())); }

void watch_stream() {
  const auto watch = [space = Space()](const std::stop_token& stop) {
    KDSLASH_CALL(SetDevice, space.KDSLASH_VENDOR(_device)());
    Event marker;
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
      const std::scoped_lock lock(recording);
      if (!marker.passed()) continue;
      marker.record(space);
      ++markers_passed;
    }
  };
  Kokkos::push_finalize_hook([thread = new std::jthread(watch)] {
    delete thread;
    markers_passed = 0;
  });
}

#else

void watch_stream() {}

Graph::Graph(const std::function<void()>& /*work*/) {
  throw Error(concat("the ", Space::name(), " back end has no graphs"));
}
Graph::~Graph() = default;
void Graph::launch() const {}

Event::Event() = default;
Event::~Event() = default;

void Event::record(const Space& space) { space_ = space; }

bool Event::passed() const {
  if (space_) wait_for(*space_, "kdslash::event");
  return true;
}

void Event::hold(const Space& /*space*/) const { passed(); }

#endif

}  // namespace kdslash
