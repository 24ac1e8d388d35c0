#pragma once

#include <starpu.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bindings/starpu/data/dense.hpp"
#include "bindings/starpu/data/tenants.hpp"
#include "runtime/data/buffers/data_interface.hpp"
#include "support/threads/mutex.hpp"
#include "yoke/detail/bridge.hpp"

namespace yoke::starpu {

/// How Yoke holds some data.
enum class Form {
  token,   ///< It has no contents.
  array,   ///< As one array, which Yoke copies and cuts itself.
  opaque,  ///< As a block on each node, which the data's own methods lay out and copy.
};

/// The structures that describe some data to kernels, one for each memory node.
class Interfaces final : public runtime::DataInterface,
                         public Tenant,
                         public std::enable_shared_from_this<Interfaces> {
 public:
  /// Throws an Error if the operations lack one that is needed.
  explicit Interfaces(starpu_data_interface_ops& ops);
  Interfaces(const Interfaces&) = delete;
  Interfaces& operator=(const Interfaces&) = delete;
  ~Interfaces() override { retire(); }

  [[nodiscard]] starpu_data_interface_ops& ops() const { return ops_; }
  [[nodiscard]] Form form() const { return form_; }
  [[nodiscard]] void* on(unsigned node) const { return &structures_[node * stride_]; }
  /// Requires the form of an array. It is as the data was registered.
  [[nodiscard]] const Dense& dense() const { return dense_; }

  [[nodiscard]] bool can_reach_opencl() const;

  /// Call it once the structures are filled in. `bytes` is what a copy of opaque data needs.
  void settle(Form form, int home_node, std::size_t bytes);
  /// The interface of the copy on this node that Yoke gives as `buffers`, which are advanced past
  /// it. An array's is written into `room`.
  void* describe(unsigned node, const detail::Buffer*& buffers, DenseInterface& room) const;
  /// Makes the host's own structure describe that copy.
  void note_on_host(const detail::Buffer* buffers) const;
  [[nodiscard]] bool is_allocated_on(unsigned node) const;
  /// No copy of the data begins after this. Returns whether one may still be using its memory on
  /// the host.
  [[nodiscard]] bool stop_copies() const;
  /// Frees what the data's methods have allocated, for its twins too. None of them is called again.
  void retire() const;

  [[nodiscard]] std::size_t bytes() const override { return bytes_; }
  void copy(Place from, Place to, Gpu* gpu) const override;
  [[nodiscard]] std::shared_ptr<const DataInterface> twin() const override;
  void note_new_block(unsigned node) const noexcept override;
  void end() const override;
  void leave(const void* block) const override;

 private:
  /// The structure after the last node's stays as it was registered, for twins to start from.
  static constexpr unsigned kUnused = STARPU_MAXNODES;

  /// Call it before `lay_out`, without the lock.
  void move_in(unsigned node, const void* block) const;
  void* lay_out(unsigned node, void* block) const YOKE_REQUIRES(mutex_);
  void free_on(unsigned node) const YOKE_REQUIRES(mutex_);

  starpu_data_interface_ops& ops_;
  const std::size_t stride_;
  mutable std::vector<std::max_align_t> structures_;
  Form form_ = Form::opaque;
  int home_node_ = -1;
  std::size_t bytes_ = 0;
  Dense dense_;
  bool is_twin_ = false;
  /// By node: its structure describes a block that has gone, whatever the address of the next.
  mutable std::array<std::atomic<bool>, STARPU_MAXNODES> is_stale_{};

  mutable Mutex mutex_;
  /// By node: the block that its structure describes.
  mutable std::array<std::optional<void*>, STARPU_MAXNODES> blocks_ YOKE_GUARDED_BY(mutex_);
  mutable std::vector<std::weak_ptr<Interfaces>> twins_ YOKE_GUARDED_BY(mutex_);
  mutable bool has_begun_host_copy_ YOKE_GUARDED_BY(mutex_) = false;
  mutable bool is_retired_ YOKE_GUARDED_BY(mutex_) = false;
};

}  // namespace yoke::starpu
