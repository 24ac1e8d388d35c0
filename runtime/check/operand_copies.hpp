#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>

#include "runtime/data/buffers/host_storage.hpp"
#include "runtime/data/whole.hpp"
#include "runtime/graph/task_slot.hpp"
#include "yoke/gpu.hpp"

namespace yoke::runtime {

/// Packed copies, on the host, of a running task's operands. Each takes memory when first used, and
/// throws an Error if there is none.
class OperandCopies {
 public:
  /// `gpu` is the one that the task runs on, if that is real.
  OperandCopies(Node node, Gpu* gpu) : node_(node), gpu_(gpu) {}

  /// `fetch` copies from the buffer that the task runs on, and `store` copies back to it.
  void fetch(Handle& handle) { exchange(handle, true); }
  void store(Handle& handle) { exchange(handle, false); }
  void assign(Handle& handle, OperandCopies& from);

  std::span<std::byte> bytes(const Handle& handle, std::size_t array);
  /// Like `Datum::list_buffers`.
  detail::Buffer* list_buffers(const Handle& handle, detail::Buffer* next);

 private:
  void exchange(Handle& handle, bool fetches);
  detail::Buffer buffer(const Handle& handle, std::size_t array);

  Node node_;
  Gpu* gpu_;
  std::unordered_map<const Handle*, HostStorage> storage_;
};

}  // namespace yoke::runtime
