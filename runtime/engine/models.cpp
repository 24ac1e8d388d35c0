#include "runtime/engine/models.hpp"

#include "runtime/engine/eligibility.hpp"
#include "runtime/graph/handle.hpp"
#include "support/hash.hpp"

namespace yoke::runtime {

Models::Models(const Machine& machine, const std::filesystem::path& sampling_dir)
    : machine_(machine),
      store_(sampling_dir),
      bus_(machine.hardware, machine.gpus.empty() ? perf::BusRecord() : store_.load_bus()) {
  for (const perf::HardwareIndex gpu : machine.workers.gpus) {
    for (const bool to_gpu : {true, false}) {
      for (const bool pinned : {true, false}) {
        links_.push_back(&bus_.link(machine.hardware[gpu], to_gpu, pinned));
      }
    }
  }
}

void Models::read(const CodeletKind& codelet, std::unique_lock<std::mutex>& submit_lock) {
  submit_lock.unlock();
  std::vector<unsigned> variants(machine_.hardware.size(), gpu_variants(machine_, codelet));
  variants[perf::kCpuHardware] = static_cast<unsigned>(codelet.cpu_variants);
  auto model = std::make_unique<perf::CodeletModel>(
      codelet.name.empty() ? perf::CodeletRecord() : store_.load_codelet(codelet.name),
      perf::CodeletModel::Subject{codelet.signature, 0, machine_.hardware, std::move(variants)});
  submit_lock.lock();
  if (codelet.index >= codelets_.size()) codelets_.resize(codelet.index + 1);
  if (!codelets_[codelet.index]) codelets_[codelet.index] = std::move(model);
}

perf::ShapeModel& Models::model_for(const CodeletKind& codelet, std::span<const detail::Use> uses) {
  perf::CodeletModel& model = *codelets_[codelet.index];

  std::uint64_t hash = 0;
  for (const detail::Use& use : uses) hash = mix_hash(hash, use.handle->shape_hash);
  if (perf::ShapeModel* const known = model.find(hash)) return *known;
  perf::Shapes shapes;
  for (const detail::Use& use : uses) {
    const DataLayout& layout = use.handle->datum.layout();
    for (std::size_t i = 0; i < layout.arrays(); ++i) shapes.push_back(layout.extents_of(i));
  }
  return model.add(hash, {std::move(shapes)});
}

void Models::save(std::mutex& submit_lock) {
  std::vector<perf::CodeletRecord> records;
  std::unique_lock lock(submit_lock);
  for (const auto& model : codelets_) {
    if (!model) continue;
    perf::CodeletRecord record = model->take_unsaved();
    if (!record.name.empty() && !record.entries.empty()) records.push_back(std::move(record));
  }
  lock.unlock();
  store_.add({records, bus_.take_unsaved()});
}

}  // namespace yoke::runtime
