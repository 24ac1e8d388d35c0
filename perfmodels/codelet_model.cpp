#include "perfmodels/codelet_model.hpp"

#include <utility>

namespace yoke::perf {

CodeletModel::CodeletModel(CodeletRecord saved, std::string signature,
                           std::vector<Hardware> hardware, std::vector<unsigned> variants)
    : saved_(std::move(saved)),
      signature_(std::move(signature)),
      hardware_(std::move(hardware)),
      variants_(std::move(variants)),
      overflow_(variants_) {}

template <class Visitor>
void CodeletModel::for_each_estimate(Known& known, Visitor visit) {
  for (HardwareIndex h = 0; h < hardware_.size(); ++h) {
    EntryKey key{signature_, known.shapes, hardware_[h], 0};
    for (Estimate& estimate : known.model->variants(h)) {
      visit(key, estimate);
      ++key.variant;
    }
  }
}

ShapeModel* CodeletModel::find_uncached(std::uint64_t hash) {
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end()) return by_hash_.size() >= kMaxShapes ? &overflow_ : nullptr;
  last_hash_ = hash;
  last_ = found->second.model.get();
  return last_;
}

ShapeModel& CodeletModel::add(std::uint64_t hash, Shapes shapes) {
  Known known{std::move(shapes), std::make_unique<ShapeModel>(variants_)};
  for_each_estimate(known, [&](const EntryKey& key, Estimate& estimate) {
    if (const auto saved = saved_.entries.find(key); saved != saved_.entries.end()) {
      estimate.seed(saved->second);
    }
  });
  return *by_hash_.emplace(hash, std::move(known)).first->second.model;
}

CodeletRecord CodeletModel::take_unsaved() {
  CodeletRecord fresh{saved_.name, {}};
  for (auto& [hash, known] : by_hash_) {
    for_each_estimate(known, [&](const EntryKey& key, Estimate& estimate) {
      Series series = estimate.take_unsaved();
      if (series.samples > 0) fresh.entries.emplace(key, std::move(series));
    });
  }
  return fresh;
}

}  // namespace yoke::perf
