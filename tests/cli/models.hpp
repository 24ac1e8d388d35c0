// Short ways to run `yoke models`, and to write its input.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/cli/cli.hpp"
#include "tests/support/environment.hpp"

namespace test {

class ModelsTool : public testing::Test {
 protected:
  using Document = nlohmann::json;
  using Documents = std::vector<Document>;
  using Arguments = std::vector<std::string>;

  static std::string models(Arguments words, const Variables& variables = {}) {
    words.insert(words.begin(), {YOKE_PATH, "models"});
    return output_of(words, variables);
  }
  static std::string refused(Arguments words, int status = 1, const Variables& variables = {}) {
    words.insert(words.begin(), {YOKE_PATH, "models"});
    return complaint_of(words, status, variables);
  }
  static Document shown(const std::string& name) {
    return Document::parse(models({"show", "--json", "--", name})).at("entries");
  }

  static Document series(const std::vector<double>& recent) {
    return {{"samples", recent.size()}, {"cold", false}, {"recent", recent}};
  }
  /// Of an n x n matrix, with five timings around `us`. `changes` are a JSON merge patch.
  static Document square(const std::string& device, int n, double us,
                         const Document& changes = Document::object()) {
    Document entry{{"signature", "Matrix<float>"},
                   {"shapes", Document::array({{n, n}})},
                   {"device", device},
                   {"hardware", "some " + device},
                   {"variant", 0},
                   {"time_us", series({0.9 * us, us, us, us, 1.1 * us})}};
    entry.merge_patch(changes);
    return entry;
  }
  static Document bus_link(double us_per_mb) {
    return {{"device", "cuda"}, {"hardware", "some cuda"},   {"to_gpu", true},
            {"pinned", true},   {"latency_us", series({8})}, {"us_per_mb", series({us_per_mb})}};
  }

  [[nodiscard]] std::string path(const std::string& name) const { return scratch_.path() / name; }
  std::string file(const std::string& name, const std::string& text) const {
    write_text(path(name), text);
    return path(name);
  }
  std::string export_file(const std::string& name, const std::map<std::string, Documents>& codelets,
                          const Documents& bus = {}) const {
    Documents list;
    for (const auto& [codelet, entries] : codelets) {
      list.push_back({{"name", codelet}, {"entries", entries}});
    }
    const Document all{{"format", "yoke-export"}, {"version", 1}, {"codelets", list}, {"bus", bus}};
    return file(name, all.dump());
  }
  void seed(const std::map<std::string, Documents>& codelets, const Documents& bus = {}) const {
    models({"merge", export_file("seed.json", codelets, bus)});
  }

  /// The sampling directory's file whose name starts so.
  static std::filesystem::path saved_file(const std::string& start) {
    for (const auto& item : std::filesystem::directory_iterator(sampling_dir() / "codelets")) {
      if (item.path().filename().native().starts_with(start)) return item.path();
    }
    return {};
  }
  static std::map<std::string, std::string> saved_files() {
    std::map<std::string, std::string> files;
    for (const auto& item : std::filesystem::recursive_directory_iterator(sampling_dir())) {
      if (item.is_regular_file()) files[item.path()] = read_text(item.path());
    }
    return files;
  }

 private:
  TemporaryDirectory scratch_;
};

}  // namespace test
