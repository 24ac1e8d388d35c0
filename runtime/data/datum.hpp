#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "drivers/transfer.hpp"
#include "runtime/data/arena.hpp"
#include "runtime/data/fence.hpp"
#include "runtime/data/layout.hpp"
#include "support/spin_lock.hpp"

namespace yoke::runtime {

/// What a task does with a datum. With neither flag it only waits its turn.
struct Need {
  bool reads = false;   ///< It needs the contents.
  bool writes = false;  ///< It needs every other user to have finished.
};

/// What stands in a task's way. Either way, the worker of GPU `node` is the one to deal with it.
struct Obstacle {
  Node node;
  std::optional<Fence> fence;  ///< To wait for. Without one, that worker must start a copy.
};

/// A copy that a Datum has counted as started. The caller must enqueue it at once.
struct CopyOrder {
  drivers::Transfer transfer;
  Stream stream;
};

/// A GPU's worker, as the one thread that can start copies to and from that GPU.
struct Mover {
  Fence next_upload;
  Fence next_download;

  [[nodiscard]] Node node() const { return next_upload.node(); }
};

/// Where a datum stands for a task on one node.
struct Whereabouts {
  std::optional<Node> download_from;  ///< The GPU that must first send it to the host.
  bool needs_upload = false;
  std::optional<Node> busy_on;  ///< Another GPU whose unfinished work the task must wait for.
  unsigned streak = 0;          ///< Tasks in a row that could have moved it and did not.
};

/// One piece of data and its copies, kept coherent. It runs no thread and calls no device.
///
/// The graph lets a task in once its predecessors are *launched*, so conflicting calls never come
/// at once, but their kernels may still be running. Fences close that gap: a GPU's own are awaited
/// on its streams, and all others on the host. Copies go through the host, and start only when
/// their source is complete.
class Datum {
 public:
  /// `borrowed` is the user's memory, or nothing for data that the runtime owns.
  Datum(const Layout& layout, std::optional<void*> borrowed, bool pinned, unsigned gpus);
  Datum(const Datum&) = delete;
  Datum& operator=(const Datum&) = delete;
  ~Datum();

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] bool borrowed() const { return borrowed_; }
  [[nodiscard]] bool pinned() const { return pinned_; }

  /// Allocates owned data on its first use, which throws an Error if memory runs out.
  detail::Buffer host_buffer() {
    void* const data = host_.load(std::memory_order_acquire);
    return layout_.on_host(data != nullptr || borrowed_ ? data : allocate_host());
  }
  /// Requires `reserve_on`.
  [[nodiscard]] detail::Buffer gpu_buffer(Node node) const {
    return layout_.on_gpu(replicas_[node].data);
  }

  // The rest is for runtimes with GPUs.

  /// Only that GPU's worker may call these three. `reserve_on` returns whether there was room.
  [[nodiscard]] bool has_buffer_on(Node node) const { return replicas_[node].data != nullptr; }
  bool reserve_on(Node node, Arena& arena);
  /// Undoes `reserve_on`, before the buffer has been used.
  void unreserve_on(Node node, Arena& arena);

  struct Progress {
    std::optional<Obstacle> obstacle;
    std::optional<CopyOrder> copy;
  };
  /// Takes the next step toward a task on `node`; call it again until no obstacle is left. By then
  /// the task may start on the host, or be launched on a GPU behind `local_fences`.
  Progress approach(Node node, Need need, const Mover* mover);

  /// Appends the unpassed fences that a task on this GPU must follow.
  void local_fences(Node node, Need need, std::vector<Fence>& fences);

  /// Records that task `id` starts on the host, or is launched on a GPU and ends at `end`. A
  /// `flexible` task could have run elsewhere.
  void commit(Node node, Need need, std::uint64_t id, bool flexible, Fence end = {});

  /// Notes the latest task submitted that needs the datum to itself. Until that task commits, no
  /// write-back starts.
  void expect_writer(std::uint64_t id) { expected_writer_.store(id, std::memory_order_relaxed); }

  /// Whether to send it home unasked, which pays if no writer is waiting and it is wanted there.
  bool worth_writing_back();
  /// Starts that copy if it is still worth it. An obstacle means that the writer is still running.
  Progress write_back(const Mover& mover);

  /// Frees the GPU buffers. Requires that a host writer would meet no obstacle.
  void leave_gpus(std::span<Arena* const> arenas);

  Whereabouts locate(Node node, Need need);

 private:
  struct Replica {
    void* data = nullptr;  ///< Unused for the host.
    bool valid = false;    ///< It holds the latest contents, once `ready` has passed.
    Fence ready;
  };

  void* allocate_host();
  [[nodiscard]] std::optional<Node> valid_node() const;
  [[nodiscard]] std::optional<Fence> foreign_fence(Node node, Need need) const;
  [[nodiscard]] bool wants_write_back() const;
  Progress fetch(Node node, Node source, const Mover* mover);
  CopyOrder start_copy(Node from, Node to, Fence end);
  void add_user(Fence fence);

  const Layout layout_;
  const bool borrowed_;
  const bool pinned_;
  std::atomic<void*> host_;

  alignas(kCacheLine) SpinLock lock_;
  std::vector<Replica> replicas_;  ///< By node.
  Fence written_;                  ///< The end of the last write.
  std::vector<Fence> users_;       ///< The latest read or copy on each stream.
  std::atomic<std::uint64_t> expected_writer_{0};
  std::uint64_t last_writer_ = 0;
  unsigned streak_ = 0;
  bool written_back_ = false;       ///< Unasked, and the host has not used it since.
  bool write_back_wasted_ = false;  ///< A GPU wrote it again after that.
};

}  // namespace yoke::runtime
