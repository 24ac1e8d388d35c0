// How Yoke's threads and Python's share the interpreter.
//
// One rule keeps the GIL and Yoke's locks from deadlocking: a thread that holds the GIL may take
// those locks, but no destructor that Yoke runs may take the GIL.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace yoke::python {

namespace nb = nanobind;

[[noreturn]] void sleep_for_ever();

/// Calls something that may take the GIL. Once Python is shutting down, it ends each thread that
/// does so, by unwinding its stack. That would abort in Yoke's frames, so the thread sleeps
/// instead.
template <class Call>
auto outliving_python(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    sleep_for_ever();
  }
}

/// Holds the GIL, on any thread. A worker keeps its Python state from one task to the next, since
/// libraries store their handles in `threading.local`.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    outliving_python([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

/// A reference that any thread may destroy, under any lock. The object is released later, by a
/// thread that holds the GIL anyway. Making one needs the GIL.
class Reference {
 public:
  Reference() = default;
  explicit Reference(nb::handle object) : node_(new Node{object.inc_ref().ptr()}) {}

  /// Null for an empty one.
  [[nodiscard]] nb::handle get() const { return node_ ? node_->object : nullptr; }

  /// Releases the objects of those that have been destroyed. Requires the GIL.
  static void release_dropped();

 private:
  struct Node {
    PyObject* object;
    Node* next = nullptr;
  };
  struct Drop {
    void operator()(Node* node) const noexcept;
  };
  friend struct DroppedReferences;

  std::unique_ptr<Node, Drop> node_;
};

/// An attribute of a module, which is kept for ever. Requires the GIL. It must have no guard as a
/// local static: an import may let go of the GIL, and the thread that took it would block on that
/// guard.
class Imported {
 public:
  constexpr Imported(const char* module, const char* name) : module_(module), name_(name) {}

  nb::handle get() {
    if (object_ == nullptr)
      object_ = nb::object(nb::module_::import_(module_).attr(name_)).release().ptr();
    return object_;
  }

 private:
  const char* module_;
  const char* name_;
  PyObject* object_ = nullptr;
};

/// Stands for a body or a callback, from before it asks for the GIL until it has let go.
class BodyUnderWay {
 public:
  BodyUnderWay();
  BodyUnderWay(const BodyUnderWay&) = delete;
  BodyUnderWay& operator=(const BodyUnderWay&) = delete;
  ~BodyUnderWay();
};

/// Call it without the GIL. It sleeps while bodies make use of that, for a few milliseconds at
/// most, and now and then for the program's other threads. A thread that took the GIL straight back
/// would starve them all: it wins every such race, and each restarts the interval after which
/// Python would force it to yield.
void give_others_a_turn();

/// Calls `wait` without the GIL. On the main thread, an exception from a signal handler ends it.
void wait_without_gil(const std::function<void()>& wait);

/// Python is about to shut down. From now on, dropped references are left alone.
void note_exit();
bool is_exiting();

}  // namespace yoke::python
