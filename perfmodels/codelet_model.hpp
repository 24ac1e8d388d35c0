#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "perfmodels/estimates/trend.hpp"
#include "perfmodels/shape_model.hpp"
#include "perfmodels/store/records.hpp"

namespace yoke::perf {

/// One codelet's models during a run, by workload. Its user serialises calls to it; the ShapeModels
/// it hands out are safe to share, and live as long as it does.
class CodeletModel {
 public:
  /// Beyond either limit, workloads that have no saved entry share the model of their size class.
  static constexpr std::size_t kMostWorkloads = 1024;
  static constexpr std::size_t kMostOperandsInAll = 32 * kMostWorkloads;

  struct Subject {
    std::string signature;
    unsigned version = 0;
    std::vector<Hardware> hardware;
    std::vector<unsigned> variants;  ///< How many each hardware can run.
  };

  CodeletModel(CodeletRecord saved, Subject subject);

  /// The model of the workload with this hash, or null if it must be asked for with `add`.
  ShapeModel* find(std::uint64_t hash) {
    if (hash == last_hash_ && last_ != nullptr) return last_;
    return find_uncached(hash);
  }
  /// `element_bytes` has a size for each shape. With it, adopted entries are matched too.
  ShapeModel& add(std::uint64_t hash, Workload work,
                  std::span<const std::size_t> element_bytes = {});
  /// The same for a workload that is only asked about, and takes up no room. Record nothing in it.
  std::unique_ptr<ShapeModel> preview(const Workload& work,
                                      std::span<const std::size_t> element_bytes = {});

  /// Whether it has an energy of any workload on this hardware, saved or from this run.
  [[nodiscard]] bool has_energies(HardwareIndex hardware) const;

  /// The samples recorded since the last call.
  CodeletRecord take_unsaved();

 private:
  struct Known {
    Workload work;
    std::unique_ptr<ShapeModel> model;
  };
  using Saved = std::pair<const EntryKey, Entry>;

  ShapeModel* find_uncached(std::uint64_t hash);
  ShapeModel& model_of_class(const Workload& work);
  void adopt(ShapeModel& model, const Shapes& shapes, std::span<const std::size_t> element_bytes);
  void inform_trends(const Saved& saved);
  [[nodiscard]] HardwareIndex hardware_of(const EntryKey& key) const;
  [[nodiscard]] EntryKey key_of(Workload work, HardwareIndex hardware, unsigned variant) const;
  Trend& trend(HardwareIndex hardware, unsigned variant, Unit unit, Quantity quantity);
  TrialBudget& trial_budget(const EntryKey& key);
  void take_unsaved(Known& known, CodeletRecord& fresh) const;

  CodeletRecord saved_;  ///< Only the entries that apply to this subject.
  Subject subject_;
  std::unordered_set<std::uint64_t> saved_workloads_;  ///< By `Workload::hash`, until added.
  std::multimap<Footprint, const Saved*> adopted_;
  bool adopted_inform_trends_ = false;
  std::map<std::tuple<HardwareIndex, unsigned, Unit, Quantity>, Trend> trends_;
  std::map<EntryKey, TrialBudget> trial_budgets_;
  std::unordered_map<std::uint64_t, Known> by_hash_;
  std::map<Workload, Known> by_size_class_;
  /// For work of size 0, by `Workload::bulk`. They are neither fitted nor saved.
  std::map<int, ShapeModel> by_bulk_;
  std::size_t operands_ = 0;
  std::uint64_t last_hash_ = 0;
  ShapeModel* last_ = nullptr;
};

}  // namespace yoke::perf
