#include "perfmodels/codelet_model.hpp"

#include <algorithm>
#include <utility>

#include "perfmodels/footprint.hpp"

namespace yoke::perf {

CodeletModel::CodeletModel(CodeletRecord saved, Subject subject)
    : saved_(std::move(saved)), subject_(std::move(subject)) {
  std::erase_if(saved_.entries, [&](const Saved& entry) {
    const EntryKey& key = entry.first;
    const HardwareIndex hardware = hardware_of(key);
    return hardware == subject_.hardware.size() || key.variant >= subject_.variants[hardware] ||
           key.version != subject_.version ||
           (!key.work.footprint && key.signature != subject_.signature);
  });
  for (const Saved& entry : saved_.entries) {
    if (const auto& footprint = entry.first.work.footprint) {
      adopted_.emplace(*footprint, &entry);
    } else {
      inform_trends(entry);
    }
  }
}

HardwareIndex CodeletModel::hardware_of(const EntryKey& key) const {
  return static_cast<HardwareIndex>(std::ranges::find(subject_.hardware, key.hardware) -
                                    subject_.hardware.begin());
}

bool CodeletModel::has_energies(HardwareIndex hardware) const {
  return std::ranges::any_of(saved_.entries, [&](const Saved& entry) {
    return entry.second.energy_uj.samples > 0 && hardware_of(entry.first) == hardware;
  });
}

Trend& CodeletModel::trend(HardwareIndex hardware, unsigned variant, Unit unit, Quantity quantity) {
  return trends_.try_emplace({hardware, variant, unit, quantity}, quantity).first->second;
}

void CodeletModel::inform_trends(const Saved& saved) {
  const auto& [key, entry] = saved;
  const auto [size, unit] = key.work.size();
  const HardwareIndex hardware = hardware_of(key);
  trend(hardware, key.variant, unit, Quantity::time).update(key.work.hash(), size, entry.time_us);
  trend(hardware, key.variant, unit, Quantity::energy)
      .update(key.work.hash(), size, entry.energy_uj);
}

ShapeModel* CodeletModel::find_uncached(std::uint64_t hash) {
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end()) return nullptr;
  last_hash_ = hash;
  last_ = found->second.model.get();
  return last_;
}

CodeletModel::Known CodeletModel::make_known(Workload work) {
  auto model = std::make_unique<ShapeModel>(subject_.variants);
  const auto [size, unit] = work.size();
  const std::uint64_t hash = work.hash();
  EntryKey key{subject_.signature, std::move(work), {}, 0, subject_.version};
  for (HardwareIndex hardware = 0; hardware < subject_.hardware.size(); ++hardware) {
    key.hardware = subject_.hardware[hardware];
    for (key.variant = 0; key.variant < subject_.variants[hardware]; ++key.variant) {
      Estimate& time = model->variants(hardware)[key.variant];
      Estimate& energy = model->energies(hardware)[key.variant];
      time.join(trend(hardware, key.variant, unit, Quantity::time), hash, size);
      energy.join(trend(hardware, key.variant, unit, Quantity::energy), hash, size);
      if (const auto saved = saved_.entries.find(key); saved != saved_.entries.end()) {
        time.seed(saved->second.time_us, saved->second.standing.value_or(Standing()));
        energy.seed(saved->second.energy_uj);
      }
    }
  }
  return {std::move(key.work), std::move(model)};
}

void CodeletModel::adopt(Known& known, std::span<const std::size_t> element_bytes) {
  // Only a task shows the element types, and so which of the adopted entries are this codelet's.
  if (!std::exchange(adopted_inform_trends_, true)) {
    for (const auto& [footprint, saved] : adopted_) {
      const Workload& work = saved->first.work;
      const bool is_ours = work.shapes.size() == element_bytes.size() &&
                           footprint_of(work.shapes, element_bytes) == footprint;
      if (is_ours) inform_trends(*saved);
    }
    for (const Saved& own : saved_.entries) {
      if (!own.first.work.footprint) inform_trends(own);
    }
  }
  const auto [first, end] = adopted_.equal_range(footprint_of(known.work.shapes, element_bytes));
  for (auto match = first; match != end; ++match) {
    const auto& [key, entry] = *match->second;
    Estimate& time = known.model->variants(hardware_of(key))[key.variant];
    Estimate& energy = known.model->energies(hardware_of(key))[key.variant];
    if (!time.warm() && entry.time_us.samples > 0) time.seed(entry.time_us);
    if (!energy.warm()) energy.seed(entry.energy_uj);
  }
}

ShapeModel& CodeletModel::add(std::uint64_t hash, Workload work,
                              std::span<const std::size_t> element_bytes) {
  if (by_hash_.size() >= kMostWorkloads || operands_ + work.shapes.size() > kMostOperandsInAll) {
    const Workload size_class = work.size_class();
    auto found = by_size_class_.find(size_class);
    if (found == by_size_class_.end()) {
      found = by_size_class_.emplace(size_class, make_known(size_class)).first;
    }
    return *found->second.model;
  }
  operands_ += work.shapes.size();
  Known known = make_known(std::move(work));
  if (!adopted_.empty() && !element_bytes.empty()) adopt(known, element_bytes);
  return *by_hash_.emplace(hash, std::move(known)).first->second.model;
}

void CodeletModel::take_unsaved(Known& known, CodeletRecord& fresh) const {
  for (HardwareIndex hardware = 0; hardware < subject_.hardware.size(); ++hardware) {
    for (unsigned variant = 0; variant < subject_.variants[hardware]; ++variant) {
      Estimate& time = known.model->variants(hardware)[variant];
      Entry entry{time.take_unsaved(), known.model->energies(hardware)[variant].take_unsaved(),
                  time.take_unsaved_standing()};
      if (entry == Entry()) continue;
      fresh.entries.emplace(EntryKey{subject_.signature, known.work, subject_.hardware[hardware],
                                     variant, subject_.version},
                            std::move(entry));
    }
  }
}

CodeletRecord CodeletModel::take_unsaved() {
  CodeletRecord fresh{saved_.name, {}};
  for (auto& [hash, known] : by_hash_) take_unsaved(known, fresh);
  for (auto& [size_class, known] : by_size_class_) take_unsaved(known, fresh);
  return fresh;
}

}  // namespace yoke::perf
