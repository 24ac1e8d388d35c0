#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "tests/support/environment.hpp"

namespace test {

struct Point {
  double x = 0;
  double y = 0;
};

/// A headless Chromium with one tab, driven through the DevTools protocol on a socket pair. It can
/// resolve no host. Its methods throw if it fails, or is silent for a minute.
class Browser {
 public:
  /// Empty if there is no Chromium.
  static std::string find_program();

  explicit Browser(const std::string& program);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void open(const std::filesystem::path& page);
  /// Lets the page draw, and then gives the value of a JavaScript expression as text.
  std::string evaluate(const std::string& expression);
  std::string text_of(const std::string& id);
  /// The point at these shares of an element's width and height.
  Point point_in(const std::string& id, Point share = {0.5, 0.5});

  void hover(Point point);
  void turn_wheel(Point point, double pixels);
  void drag(Point from, Point to);
  void click(Point point) { drag(point, point); }
  void press(const std::string& key);

  /// Every console message, uncaught exception and request, the pages themselves aside.
  [[nodiscard]] const std::vector<std::string>& complaints() const { return complaints_; }

 private:
  /// Ends the process, even if the constructor throws.
  struct Process {
    pid_t id = 0;
    ~Process();
  };

  void start(const std::string& program);
  nlohmann::json call(const std::string& method, const nlohmann::json& parameters);
  nlohmann::json receive();
  void note(const nlohmann::json& event);
  void send_mouse(const char* type, Point point, int buttons);

  TemporaryDirectory profile_;
  Process process_;
  std::optional<yoke::FileDescriptor> socket_;
  std::string received_;
  std::string session_;
  std::string url_;
  int last_call_ = 0;
  bool has_loaded_ = false;
  std::vector<std::string> complaints_;
};

}  // namespace test
