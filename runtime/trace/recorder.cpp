#include "runtime/trace/recorder.hpp"

#include <cerrno>
#include <system_error>
#include <thread>

#include "runtime/trace/event_writer.hpp"
#include "runtime/trace/transcription.hpp"
#include "support/serial.hpp"

namespace yoke::trace {
namespace {

using runtime::Handle;
using runtime::Operand;
using runtime::TaskSlot;

detail::Access access_of(const Operand& operand) {
  if (operand.commutes) return detail::Access::commute;
  if (!operand.need.writes) return detail::Access::read;
  return operand.need.reads ? detail::Access::modify : detail::Access::overwrite;
}

}  // namespace

Recorder::Recorder(const std::filesystem::path& path, Setup setup, const Timebase& timebase)
    : setup_(std::move(setup)),
      timebase_(timebase),
      file_(claim_trace_file(path)),
      graph_spool_(file_.scratch_directory),
      event_spool_(file_.scratch_directory),
      by_worker_(setup_.cpus + setup_.gpus.size()) {
  EventWriter(file_.descriptor, setup_, timebase_).begin_file();
}

/// Unlike a thread's id, it is small and never reused.
unsigned Recorder::thread() const {
  thread_local unsigned serial = 0;
  if (author_) return author_->thread;
  return serial != 0 ? serial : (serial = static_cast<unsigned>(next_serial<std::thread>()));
}

void Recorder::submitted(const TaskSlot& task, std::span<const runtime::TaskRef> after,
                         TaskId parent) noexcept {
  if (!takes_submissions_) return;
  try {
    submission_.parent = author_ ? author_->parent : parent;
    describe(task, after);
    submissions_.add(submission_);
  } catch (const std::bad_alloc&) {
    out_of_memory_.store(true);
  }
}

void Recorder::describe(const TaskSlot& task, std::span<const runtime::TaskRef> after) {
  SubmissionRecord& record = submission_;
  record.id = task.sequence;
  record.time = timebase_.now();
  record.thread = thread();
  record.flags = static_cast<unsigned>(task.role);
  record.shape = 0;
  record.priority = 0;
  if (task.role == runtime::TaskRole::codelet) {
    if (task.allowed != On::gpu) record.flags |= SubmissionRecord::kMayUseCpu;
    if (task.allowed != On::cpu) record.flags |= SubmissionRecord::kMayUseGpu;
    if (task.allowed != On::cpu && !task.codelet->pure) record.flags |= SubmissionRecord::kImpure;
    if (last_shape_.first != task.model) last_shape_ = {task.model, shape_of(task)};
    record.shape = last_shape_.second;
    record.priority = task.priority;
  }
  record.uses.resize(task.operands.size());
  auto use = record.uses.begin();
  for (const Operand& operand : task.operands) {
    const DataId known = operand.handle->trace_id;
    *use = {known != 0 ? known : introduce_with_whole(*operand.handle), access_of(operand)};
    if (operand.need.any()) ++use;
  }
  record.uses.erase(use, record.uses.end());
  record.group = task.group ? task.group->id : 0;
  record.after.clear();
  for (const runtime::TaskRef other : after) {
    if (other.id != 0) record.after.push_back(other.id);
  }
  if (record.priority != 0 || record.parent != 0 || record.group != 0 || !record.after.empty()) {
    record.flags |= SubmissionRecord::kUnusual;
  }
}

unsigned Recorder::shape_of(const TaskSlot& task) {
  if (const auto known = shape_indices_.find(task.model); known != shape_indices_.end()) {
    return known->second;
  }
  const runtime::CodeletKind& kind = *task.codelet->kind;
  shapes_.push_back(
      {kind.name, kind.signature, runtime::describe_operands(task), knowledge_of(*task.model), {}});
  return shape_indices_[task.model] = static_cast<unsigned>(shapes_.size() - 1);
}

std::vector<Knowledge> Recorder::knowledge_of(const perf::ShapeModel& model) const {
  std::vector<Knowledge> all;
  for (perf::HardwareIndex hardware = 0; hardware < setup_.kinds_of_hardware(); ++hardware) {
    const perf::Forecast forecast = model.forecast(hardware);
    all.push_back({forecast.us, forecast.trusted, forecast.warm});
  }
  return all;
}

DataId Recorder::introduce_with_whole(Handle& handle) {
  if (Handle& root = handle.whole.root(); &root != &handle && root.trace_id == 0) introduce(root);
  introduce(handle);
  return handle.trace_id;
}

void Recorder::introduce(Handle& handle) {
  DataRecord record{handle.trace_id = ++last_data_};
  if (const Handle& root = handle.whole.root(); &root != &handle) {
    record.whole = root.trace_id;
    record.box = handle.box;
  } else {
    const runtime::DataLayout& layout = handle.datum.layout();
    for (std::size_t i = 0; i < layout.arrays(); ++i) {
      const auto& [buffer, element_size, dimensions, numbers] = layout.array(i);
      record.arrays.insert(record.arrays.end(),
                           {buffer.nx, buffer.ny, buffer.nz, buffer.ldy, buffer.ldz, element_size});
    }
    const runtime::Home& home = handle.datum.home();
    record.home = home.node;
    record.borrowed = home.borrowed;
    record.pinned = home.pinned;
    if (runtime::LanePool* const pool = handle.turnstile.pool.get()) {
      if (pool->trace_id == 0) pool->trace_id = record.id;
      record.pool = pool->trace_id;
    }
  }
  submissions_.add(record);
}

Spool::Batch Recorder::take_last_batch() noexcept {
  takes_submissions_ = false;
  return graph_spool_.seal(submissions_);
}

template <class Record>
void Recorder::note_shared(const Record& record) noexcept {
  std::unique_lock lock(shared_mutex_);
  if (!takes_shared_) return;
  pack(shared_, record);
  if (!Spool::is_full(shared_)) return;
  const Spool::Batch batch = event_spool_.seal(shared_);
  lock.unlock();
  event_spool_.write(batch);
}

void Recorder::memory_changed(const MemoryRecord& level) noexcept { note_shared(level); }

void Recorder::passed(const TaskSlot& task) noexcept {
  note_shared(RunRecord{.id = task.sequence,
                        .flags = task.failure != nullptr ? RunRecord::kFailed : 0,
                        .end = timebase_.now()});
}

void Recorder::waited(WaitKind kind, std::uint64_t target, Stamp start) noexcept {
  note_shared(WaitRecord{kind, thread(), target, start, timebase_.now()});
}

void Recorder::finish(std::span<const std::size_t> evictions) {
  {
    const std::lock_guard lock(shared_mutex_);
    takes_shared_ = false;
  }
  event_spool_.write(event_spool_.seal(shared_));
  for (WorkerNotes& notes : by_worker_) event_spool_.write(event_spool_.seal(notes.packer));
  for (const auto& [model, index] : shape_indices_) shapes_[index].after = knowledge_of(*model);

  // Handles may keep the recorder for long, but not its files.
  const FileDescriptor file = std::move(file_.descriptor);
  if (out_of_memory_.load()) throw std::system_error(ENOMEM, std::generic_category());
  EventWriter writer(file, setup_, timebase_);
  writer.describe_shapes(shapes_);
  transcribe(graph_spool_, event_spool_, file_.scratch_directory, writer);
  writer.end_file(evictions);
}

}  // namespace yoke::trace
