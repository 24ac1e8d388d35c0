#include "perfmodels/codelet_model.hpp"

#include <algorithm>
#include <utility>

#include "perfmodels/estimates/footprint.hpp"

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
      saved_workloads_.insert(entry.first.work.hash());
      inform_trends(entry);
    }
  }
}

HardwareIndex CodeletModel::hardware_of(const EntryKey& key) const {
  return static_cast<HardwareIndex>(std::ranges::find(subject_.hardware, key.hardware) -
                                    subject_.hardware.begin());
}

EntryKey CodeletModel::key_of(Workload work, HardwareIndex hardware, unsigned variant) const {
  return {subject_.signature, std::move(work), subject_.hardware[hardware], variant,
          subject_.version};
}

bool CodeletModel::has_energies(HardwareIndex hardware) const {
  const auto is_saved = [&](const Saved& entry) {
    return entry.second.energy_uj.samples > 0 && hardware_of(entry.first) == hardware;
  };
  const auto is_measured = [&](const auto& known) {
    return known.second.model->energy_uj(hardware).has_value();
  };
  return std::ranges::any_of(saved_.entries, is_saved) ||
         std::ranges::any_of(by_hash_, is_measured);
}

TrialBudget& CodeletModel::trial_budget(const EntryKey& key) {
  const auto saved = saved_.standings.find(key);
  return trial_budgets_
      .try_emplace(key, saved != saved_.standings.end() ? saved->second : Standing())
      .first->second;
}

Trend& CodeletModel::trend(HardwareIndex hardware, unsigned variant, Unit unit, Quantity quantity) {
  return trends_.try_emplace({hardware, variant, unit, quantity}, quantity).first->second;
}

void CodeletModel::inform_trends(const Saved& saved) {
  const auto& [key, entry] = saved;
  const Trend::Place place = Trend::place_of(key.work);
  const HardwareIndex hardware = hardware_of(key);
  const Unit unit = place.size.unit;
  trend(hardware, key.variant, unit, Quantity::time).update(place, entry.time_us);
  trend(hardware, key.variant, unit, Quantity::energy).update(place, entry.energy_uj);
}

ShapeModel* CodeletModel::find_uncached(std::uint64_t hash) {
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end()) return nullptr;
  last_hash_ = hash;
  last_ = found->second.model.get();
  return last_;
}

std::unique_ptr<ShapeModel> CodeletModel::preview(const Workload& work,
                                                  std::span<const std::size_t> element_bytes) {
  auto model = std::make_unique<ShapeModel>(subject_.variants);
  const Trend::Place place = Trend::place_of(work);
  const Workload octave = work.size_class(1);
  for (HardwareIndex hardware = 0; hardware < subject_.hardware.size(); ++hardware) {
    for (unsigned variant = 0; variant < subject_.variants[hardware]; ++variant) {
      Estimate& time = model->variants(hardware)[variant];
      Estimate& energy = model->energies(hardware)[variant];
      time.join(trend(hardware, variant, place.size.unit, Quantity::time), place);
      time.share(trial_budget(key_of(octave, hardware, variant)));
      energy.join(trend(hardware, variant, place.size.unit, Quantity::energy), place);
      const auto saved = saved_.entries.find(key_of(work, hardware, variant));
      if (saved == saved_.entries.end()) continue;
      time.seed(saved->second.time_us);
      energy.seed(saved->second.energy_uj);
    }
  }
  if (!adopted_.empty() && !element_bytes.empty()) adopt(*model, work.shapes, element_bytes);
  return model;
}

void CodeletModel::adopt(ShapeModel& model, const Shapes& shapes,
                         std::span<const std::size_t> element_bytes) {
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
  const auto [first, end] = adopted_.equal_range(footprint_of(shapes, element_bytes));
  for (auto match = first; match != end; ++match) {
    const auto& [key, entry] = *match->second;
    Estimate& time = model.variants(hardware_of(key))[key.variant];
    Estimate& energy = model.energies(hardware_of(key))[key.variant];
    if (!time.warm() && entry.time_us.samples > 0) time.seed(entry.time_us);
    if (!energy.warm()) energy.seed(entry.energy_uj);
  }
}

ShapeModel& CodeletModel::model_of_class(const Workload& work) {
  // For each doubling of the size, so the sizes in a class are within about 20%.
  constexpr unsigned kClassesInOctave = 4;
  if (work.size().amount == 0)
    return by_bulk_.try_emplace(work.bulk(), subject_.variants).first->second;
  const Workload size_class = work.size_class(kClassesInOctave);
  auto found = by_size_class_.find(size_class);
  if (found == by_size_class_.end()) {
    found = by_size_class_.emplace(size_class, Known{size_class, preview(size_class)}).first;
  }
  return *found->second.model;
}

ShapeModel& CodeletModel::add(std::uint64_t hash, Workload work,
                              std::span<const std::size_t> element_bytes) {
  const bool is_full =
      by_hash_.size() >= kMostWorkloads || operands_ + work.shapes.size() > kMostOperandsInAll;
  if (saved_workloads_.erase(work.hash()) == 0 && is_full) return model_of_class(work);
  operands_ += work.shapes.size();
  auto model = preview(work, element_bytes);
  return *by_hash_.emplace(hash, Known{std::move(work), std::move(model)}).first->second.model;
}

void CodeletModel::take_unsaved(Known& known, CodeletRecord& fresh) const {
  for (HardwareIndex hardware = 0; hardware < subject_.hardware.size(); ++hardware) {
    for (unsigned variant = 0; variant < subject_.variants[hardware]; ++variant) {
      Entry entry{known.model->variants(hardware)[variant].take_unsaved(),
                  known.model->energies(hardware)[variant].take_unsaved()};
      if (entry.samples() > 0)
        fresh.entries.emplace(key_of(known.work, hardware, variant), std::move(entry));
    }
  }
}

CodeletRecord CodeletModel::take_unsaved() {
  CodeletRecord fresh{saved_.name, {}};
  for (auto& [hash, known] : by_hash_) take_unsaved(known, fresh);
  for (auto& [size_class, known] : by_size_class_) take_unsaved(known, fresh);
  for (auto& [key, chance] : trial_budgets_) {
    if (const auto standing = chance.take_unsaved()) fresh.standings.emplace(key, *standing);
  }
  return fresh;
}

}  // namespace yoke::perf
