#include "yoke/gpu.hpp"

#include <utility>

namespace yoke {

Gpu::~Gpu() {
  // A later local may have been built from an earlier one.
  while (!locals_.empty()) locals_.pop_back();
}

void* Gpu::find_local(const std::type_info& type) const noexcept {
  for (const Local& local : locals_) {
    if (*local.type == type) return local.object.get();
  }
  return nullptr;
}

void* Gpu::add_local(const std::type_info& type, std::shared_ptr<void> object) {
  locals_.push_back({&type, std::move(object)});
  return locals_.back().object.get();
}

}  // namespace yoke
