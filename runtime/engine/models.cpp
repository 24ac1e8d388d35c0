#include "runtime/engine/models.hpp"

#include "runtime/graph/handle.hpp"
#include "support/hash.hpp"

namespace yoke::runtime {

Models::Models(const Machine& machine, const std::filesystem::path& sampling_dir)
    : hardware_(machine.hardware),
      simulated_(machine.simulated()),
      store_(sampling_dir),
      bus_(std::span(hardware_).subspan(1),
           machine.gpus.empty() ? perf::BusRecord() : store_.load_bus()) {
  for (const perf::HardwareIndex gpu : machine.workers.gpus) {
    for (const bool to_gpu : {true, false}) {
      for (const bool pinned : {true, false}) {
        links_.push_back(&bus_.link({hardware_[gpu], to_gpu, pinned}));
      }
    }
  }
}

unsigned Models::gpu_variants(const CodeletKind& codelet) const {
  if (links_.empty() || codelet.cuda_variants == 0) return 0;
  return static_cast<unsigned>(simulated_ ? codelet.cpu_variants : codelet.cuda_variants);
}

std::unique_ptr<perf::CodeletModel> Models::load(const CodeletKind& codelet) {
  std::vector<unsigned> variants(hardware_.size(), gpu_variants(codelet));
  variants[perf::kCpuHardware] = static_cast<unsigned>(codelet.cpu_variants);
  return std::make_unique<perf::CodeletModel>(
      codelet.name.empty() ? perf::CodeletRecord() : store_.load_codelet(codelet.name),
      codelet.signature, hardware_, std::move(variants));
}

perf::ShapeModel& Models::model_for(const CodeletKind& codelet, std::span<const detail::Use> uses,
                                    std::unique_lock<std::mutex>& submit_lock) {
  if (codelet.index >= codelets_.size()) codelets_.resize(codelet.index + 1);
  if (!codelets_[codelet.index]) {
    submit_lock.unlock();
    auto loaded = load(codelet);
    submit_lock.lock();
    if (!codelets_[codelet.index]) codelets_[codelet.index] = std::move(loaded);
  }
  perf::CodeletModel& model = *codelets_[codelet.index];

  std::uint64_t hash = 0;
  for (const detail::Use& use : uses) hash = mix_hash(hash, use.handle->shape_hash);
  if (perf::ShapeModel* const known = model.find(hash)) return *known;
  perf::Shapes shapes;
  for (const detail::Use& use : uses) shapes.push_back(use.handle->datum.layout().extents());
  return model.add(hash, std::move(shapes));
}

void Models::save() {
  std::vector<perf::CodeletRecord> records;
  for (const auto& model : codelets_) {
    if (!model) continue;
    perf::CodeletRecord record = model->take_unsaved();
    if (!record.name.empty() && !record.entries.empty()) records.push_back(std::move(record));
  }
  store_.add(records, bus_.take_unsaved());
}

}  // namespace yoke::runtime
