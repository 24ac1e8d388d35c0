#include "bindings/python/native/interpreter.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "runtime/api/port.hpp"

namespace yoke::python {

/// It has no lock, so a child of `fork` cannot find it locked.
struct DroppedReferences {
  static inline std::atomic<Reference::Node*> first{nullptr};
  static inline std::atomic<bool> release_is_scheduled{false};
};

namespace {

std::atomic<bool> exiting{false};
std::atomic<std::uint64_t> bodies_begun{0};
std::atomic<std::uint64_t> bodies_ended{0};

/// The Python state of a thread that Python did not start.
class ThreadState {
 public:
  ThreadState() {
    outliving_python(PyGILState_Ensure);
    state_ = PyEval_SaveThread();
  }
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  ~ThreadState() {
    if (is_exiting()) return;
    outliving_python([&] {
      PyEval_RestoreThread(state_);
      PyGILState_Release(PyGILState_UNLOCKED);
    });
  }

 private:
  PyThreadState* state_;
};

PyGILState_STATE take_gil() {
  if (PyGILState_GetThisThreadState() == nullptr) {
    if (is_exiting()) sleep_for_ever();
    thread_local const ThreadState state;
  }
  return outliving_python(PyGILState_Ensure);
}

int release_on_main_thread(void* /*argument*/) {
  DroppedReferences::release_is_scheduled.store(false);
  Reference::release_dropped();
  return 0;
}

void check_signals() {
  const WithGil gil;
  Reference::release_dropped();
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void sleep_for_ever() {
  while (true) ::pause();
}

WithGil::WithGil() : state_(take_gil()) {}

void Reference::Drop::operator()(Node* node) const noexcept {
  node->next = DroppedReferences::first.load();
  while (!DroppedReferences::first.compare_exchange_weak(node->next, node)) {
  }
  // This is for a program that now calls Yoke no more.
  if (is_exiting() || DroppedReferences::release_is_scheduled.exchange(true)) return;
  if (Py_AddPendingCall(release_on_main_thread, nullptr) != 0) {
    DroppedReferences::release_is_scheduled.store(false);
  }
}

void Reference::release_dropped() {
  // Releasing one object may drop further references.
  while (DroppedReferences::first.load() != nullptr) {
    for (Node* next = DroppedReferences::first.exchange(nullptr); next != nullptr;) {
      const std::unique_ptr<Node> node(std::exchange(next, next->next));
      outliving_python([&] { Py_DECREF(node->object); });
    }
  }
}

BodyUnderWay::BodyUnderWay() { ++bodies_begun; }

BodyUnderWay::~BodyUnderWay() { ++bodies_ended; }

void give_others_a_turn() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kNap{100};        // A thread wakes, and runs a short body.
  constexpr std::chrono::milliseconds kLongestTurn{5};  // As Python's own.
  thread_local Clock::time_point last_nap;
  const Clock::time_point start = Clock::now();
  std::uint64_t ended = bodies_ended.load();
  if (bodies_begun.load() == ended && start - last_nap < kLongestTurn) return;
  while (true) {
    std::this_thread::sleep_for(kNap);
    last_nap = Clock::now();
    const std::uint64_t before = std::exchange(ended, bodies_ended.load());
    if (ended == before || bodies_begun.load() == ended || last_nap - start > kLongestTurn) return;
  }
}

void wait_without_gil(const std::function<void()>& wait) {
  {
    const WithoutGil released;
    // Python handles signals on the thread that the process started with.
    if (::gettid() == ::getpid() && this_worker() == nullptr) {
      runtime::Port::wait_interruptibly(wait, check_signals);
    } else {
      wait();
    }
  }
  Reference::release_dropped();
}

void note_exit() { exiting.store(true); }

bool is_exiting() { return exiting.load(); }

}  // namespace yoke::python
