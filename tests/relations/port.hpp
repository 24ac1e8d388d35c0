// Typed ways to submit through a Port.
#pragma once

#include <functional>
#include <span>
#include <utility>

#include "runtime/api/port.hpp"
#include "tests/support/codelets.hpp"
#include "tests/support/helpers.hpp"

namespace test {

using yoke::ErrorCode;
using yoke::runtime::Placeholder;
using yoke::runtime::Port;
using yoke::runtime::Relations;
using yoke::runtime::TaskHandle;

inline constexpr Relations kChild{.is_child = true};
inline constexpr Relations kParent{.may_have_children = true};

/// A fixture's members are made even for a test that is skipped for lack of a GPU.
inline yoke::Config config_of(const Rig& rig) {
  return rig.real() && !has_real_gpu() ? yoke::Config{.cpus = 1} : rig.config();
}

/// The result refers to `task`.
inline Relations after(const TaskHandle& task) { return {.after = std::span(&task, 1)}; }

template <class... Parameters, class... Given>
TaskHandle run(Port& port, const yoke::TaskOptions& options, const Relations& relations,
               const yoke::Codelet<Parameters...>& codelet, Given&&... given) {
  using Signature = yoke::detail::Signature<Parameters...>;
  using Pack = typename Signature::Pack;
  const auto uses = Signature::uses(given...);
  auto boxed =
      yoke::detail::box<Pack>([&] { return Signature::pack(std::forward<Given>(given)...); });
  return port.run(options, yoke::detail::CodeletAccess::state(codelet), uses,
                  {.boxed = std::move(boxed)}, relations);
}

using Action = std::function<void()>;

/// Its task has operands of these types, ignores them, and calls its last argument.
template <class... Views>
const yoke::Codelet<Views..., Action>& acting_on() {
  static const auto codelet = portable<Views..., Action>(
      "act", [](yoke::Gpu*, const Views&..., const Action& action) { action(); });
  return codelet;
}

inline TaskHandle act(
    Port& port, const Relations& relations, Action action = [] {},
    const yoke::TaskOptions& options = kOnCpu) {
  return run(port, options, relations, acting_on<>(), std::move(action));
}

}  // namespace test
