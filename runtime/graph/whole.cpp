#include "runtime/graph/whole.hpp"

#include <algorithm>
#include <utility>

namespace yoke::runtime {

Whole::Whole(detail::Core* core, DataLayout layout, const Home& home, const Routes& routes)
    : root_(*this, core, std::move(layout), home, routes) {
  if (!home.borrowed && root_.datum.layout().bytes() > 0) unwritten_.add(root_.box, {});
}

Handle& Whole::make(detail::Core* core, DataLayout layout, const Home& home, const Routes& routes) {
  const auto whole = std::make_shared<Whole>(core, std::move(layout), home, routes);
  whole->self_ = whole;
  return whole->root_;
}

void Whole::report_losses_to(UnreportedLosses& log) {
  losses_.report_to(
      {log, serial_, root_.datum.layout(), unwritten_, root_.datum.home().is_handed_back()});
}

const Partition& Whole::cut(Handle& handle, const Grid& grid) {
  const auto known = std::ranges::find(handle.partitions, grid, &Partition::grid);
  if (known != handle.partitions.end()) return **known;
  Partition& partition =
      *partitions_.emplace_back(std::make_unique<Partition>(Partition{grid, {}}));
  partition.parts.reserve(grid.size());
  for (std::size_t i = 0; i < grid.size(); ++i) {
    // An only part is the handle itself, which spares the switches between them.
    if (grid.size() > 1) parts_.push_back(std::make_unique<Handle>(handle, grid.box_of(i)));
    partition.parts.push_back(grid.size() > 1 ? parts_.back().get() : &handle);
  }
  handle.partitions.push_back(&partition);
  return partition;
}

std::vector<Handle*> Whole::parts() const {
  std::vector<Handle*> all(parts_.size());
  std::ranges::transform(parts_, all.begin(), [](const auto& part) { return part.get(); });
  return all;
}

void Whole::find_overlapping(const Box& box, std::vector<Handle*>& found) {
  found.clear();
  if (root_.box.overlaps(box)) found.push_back(&root_);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Handle& outer = *found[i];
    for (const Partition* partition : outer.partitions) {
      if (partition->parts.size() < 2) continue;
      partition->grid.for_each_overlapping(box.seen_from(outer.box), [&](std::size_t cell) {
        found.push_back(partition->parts[cell]);
      });
    }
  }
}

void Whole::find_overlapping(const Handle& handle, std::vector<Handle*>& found) {
  find_overlapping(handle.box, found);
  std::erase(found, &handle);
}

bool Whole::is_written(Handle& handle) {
  handle.known_written = handle.known_written || !unwritten_.find(handle.box);
  return handle.known_written;
}

void Whole::note_written(Handle& handle) {
  if (!handle.known_written) unwritten_.remove(handle.box);
  handle.known_written = true;
}

void Whole::note_discarded(Handle& handle) {
  std::vector<Handle*> overlapping;
  if (!parts_.empty()) find_overlapping(handle, overlapping);
  for (Handle* other : overlapping) other->known_written = false;
  handle.known_written = false;
  if (handle.datum.layout().bytes() > 0) unwritten_.add(handle.box, {});
}

}  // namespace yoke::runtime
