#pragma once

#include <functional>

#include "runtime/exec/dispatch/carrier.hpp"
#include "runtime/submit/engine.hpp"

namespace yoke::runtime {

/// Tasks that send data to another process, or receive it. `Port` documents these calls.
class Transfers {
 public:
  explicit Transfers(Engine& engine) : engine_(engine) {}

  void add_transfer(Handle& handle, Access access, Carrier& carrier, TaskRef after);
  void fail_transfer(TaskSlot& task, const Fault& fault, bool reported);
  void end_transfer(TaskSlot& task) { engine_.services.dispatcher.end_claimed(task); }
  void lose(Handle& handle, const Fault& fault);
  TaskRef add_mark(Handle& handle, TaskRef after);
  bool is_written(Handle& handle);

  [[nodiscard]] bool any_guard() const { return engine_.holds.any_guard(); }
  bool any_behind_guard();
  bool any_stuck(const std::function<bool(const TaskSlot&)>& chosen);

 private:
  Engine& engine_;
};

}  // namespace yoke::runtime
