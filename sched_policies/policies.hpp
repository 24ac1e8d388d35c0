#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "sched_policies/policy.hpp"

namespace yoke::sched {

/// The locator must outlive the policy.
using PolicyFactory = std::unique_ptr<Policy>(const Workers& workers, const DataLocator& locator);

PolicyFactory make_history;
PolicyFactory make_critical_path;  ///< What `history` is on a machine with no GPU.
PolicyFactory make_eager;
PolicyFactory make_work_stealing;
PolicyFactory make_dmda;

struct NamedPolicy {
  std::string_view name;
  PolicyFactory* make;
  std::string_view alias{};  ///< StarPU's name for its nearest policy, if that differs.
};

/// The default comes first.
inline constexpr std::array<NamedPolicy, 4> kPolicies{{{"history", make_history},
                                                       {"eager", make_eager, "prio"},
                                                       {"ws", make_work_stealing, "lws"},
                                                       {"dmda", make_dmda, "dmdas"}}};

}  // namespace yoke::sched
