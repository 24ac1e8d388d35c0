#pragma once

#include <cstdint>
#include <string_view>

namespace yoke {

/// 64-bit FNV-1a. File names depend on it, so it must never change.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
  hash = (hash + value + 1) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29U);
}

}  // namespace yoke
