#include "drivers/cpu/rapl.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

#include "support/files.hpp"

namespace yoke::drivers::cpu {
namespace {

std::string read_attribute(const std::filesystem::path& file) {
  constexpr std::size_t kMostBytes = 65536;
  try {
    return read_file(file, kMostBytes).value_or("");
  } catch (const std::system_error& error) {
    throw NoEnergyCounter(
        fmt::format("{} cannot be read ({})", file.native(), error.code().message()));
  }
}

std::uint64_t read_microjoules(const std::filesystem::path& file) {
  const std::string text = read_attribute(file);
  std::uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    throw NoEnergyCounter(fmt::format("{} holds no number", file.native()));
  }
  return value;
}

class Rapl final : public EnergyCounter {
 public:
  explicit Rapl(const std::filesystem::path& powercap) {
    std::error_code error;
    for (std::filesystem::directory_iterator zone(powercap, error), end; !error && zone != end;
         zone.increment(error)) {
      // AMD's zones have this name too. Those of `intel-rapl-mmio` repeat them.
      if (!zone->path().filename().native().starts_with("intel-rapl:")) continue;
      // The other zones are parts of a package, or hold it.
      const std::string name = read_attribute(zone->path() / "name");
      if (!name.starts_with("package") && !name.starts_with("dram")) continue;
      const std::filesystem::path file = zone->path() / "energy_uj";
      zones_.push_back(
          {file, read_microjoules(zone->path() / "max_energy_range_uj"), read_microjoules(file)});
    }
    if (zones_.empty())
      throw NoEnergyCounter(fmt::format("{} has no RAPL zone", powercap.native()));
  }

  double joules() override {
    for (Zone& zone : zones_) {
      const std::uint64_t now = read_microjoules(zone.file);
      total_uj_ += now - zone.last + (now < zone.last ? zone.range : 0);
      zone.last = now;
    }
    return static_cast<double>(total_uj_) / 1e6;
  }

 private:
  struct Zone {
    std::filesystem::path file;
    std::uint64_t range;  ///< At which it starts again from 0, which takes a minute or more.
    std::uint64_t last;
  };

  std::vector<Zone> zones_;
  std::uint64_t total_uj_ = 0;
};

}  // namespace

std::unique_ptr<EnergyCounter> open_energy_counter(const std::filesystem::path& powercap) {
  return std::make_unique<Rapl>(powercap);
}

}  // namespace yoke::drivers::cpu
