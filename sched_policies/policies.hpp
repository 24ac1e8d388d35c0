#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "sched_policies/policy.hpp"

namespace yoke::sched {

/// The locator must outlive the policy.
using PolicyFactory = std::unique_ptr<Policy>(const Workers& workers, const DataLocator& locator);

PolicyFactory make_history;
PolicyFactory make_eager;
PolicyFactory make_work_stealing;
PolicyFactory make_dmda;

struct NamedPolicy {
  std::string_view name;
  PolicyFactory* make;
};

/// The default comes first.
inline constexpr std::array<NamedPolicy, 4> kPolicies{{{"history", make_history},
                                                       {"eager", make_eager},
                                                       {"ws", make_work_stealing},
                                                       {"dmda", make_dmda}}};

}  // namespace yoke::sched
