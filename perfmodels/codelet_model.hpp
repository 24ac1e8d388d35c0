#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "perfmodels/records.hpp"
#include "perfmodels/shape_model.hpp"

namespace yoke::perf {

/// One codelet's models during a run, by shape. Its user serialises calls to it; the ShapeModels it
/// hands out are safe to share, and live as long as it does.
class CodeletModel {
 public:
  /// Further shapes share one model, which is not saved.
  static constexpr std::size_t kMaxShapes = 1024;

  /// `variants[h]` is the number of variants that `hardware[h]` can run.
  CodeletModel(CodeletRecord saved, std::string signature, std::vector<Hardware> hardware,
               std::vector<unsigned> variants);

  /// The model of the shapes with this hash, or null if they must first be added.
  ShapeModel* find(std::uint64_t hash) {
    if (hash == last_hash_ && last_ != nullptr) return last_;
    return find_uncached(hash);
  }
  ShapeModel& add(std::uint64_t hash, Shapes shapes);

  /// The samples recorded since the last call.
  CodeletRecord take_unsaved();

 private:
  struct Known {
    Shapes shapes;
    std::unique_ptr<ShapeModel> model;
  };

  ShapeModel* find_uncached(std::uint64_t hash);
  template <class Visitor>
  void for_each_estimate(Known& known, Visitor visit);

  CodeletRecord saved_;
  std::string signature_;
  std::vector<Hardware> hardware_;
  std::vector<unsigned> variants_;
  std::unordered_map<std::uint64_t, Known> by_hash_;
  ShapeModel overflow_;
  std::uint64_t last_hash_ = 0;
  ShapeModel* last_ = nullptr;
};

}  // namespace yoke::perf
