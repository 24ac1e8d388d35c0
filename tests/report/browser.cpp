#include "tests/report/browser.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <system_error>

#include "tests/report/programs.hpp"

namespace test {

using nlohmann::json;

std::string Browser::find_program() {
  for (const char* name : {"chromium-headless-shell", "chromium", "google-chrome"}) {
    if (is_installed(name, "--version")) return name;
  }
  return "";
}

Browser::Process::~Process() {
  if (id == 0) return;
  ::kill(-id, SIGKILL);
  ::waitpid(id, nullptr, 0);
}

Browser::Browser(const std::string& program) {
  start(program);
  const json target = call("Target.createTarget", {{"url", "about:blank"}})["targetId"];
  session_ = call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}})["sessionId"];
  for (const char* method : {"Page.enable", "Runtime.enable", "Log.enable", "Network.enable"}) {
    call(method, json::object());
  }
  call("Emulation.setDeviceMetricsOverride",
       {{"width", 1280}, {"height", 900}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

Browser::~Browser() = default;

void Browser::start(const std::string& program) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  socket_.emplace(ends[0]);
  const yoke::FileDescriptor theirs(ends[1]);
  const timeval patience{60, 0};
  ::setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  // Chromium's sandbox does not start as root, or in most containers.
  const std::string home = profile_.path();
  std::vector<std::string> words{"env",
                                 "HOME=" + home,
                                 "TMPDIR=" + home,
                                 program,
                                 "--headless",
                                 "--no-sandbox",
                                 "--disable-gpu",
                                 "--disable-dev-shm-usage",
                                 "--no-first-run",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--no-proxy-server",
                                 "--host-resolver-rules=MAP * ~NOTFOUND",
                                 "--remote-debugging-pipe",
                                 "--user-data-dir=" + home,
                                 "about:blank"};
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int protocol : {3, 4})
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), protocol);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (home + "/log").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawnp(&process_.id, "env", &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category());
}

json Browser::call(const std::string& method, const json& parameters) {
  json request{{"id", ++last_call_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) request["sessionId"] = session_;
  const std::string text = request.dump();
  // A failure shows as the lack of an answer.
  if (socket_) ::send(socket_->get(), text.c_str(), text.size() + 1, MSG_NOSIGNAL);
  while (true) {
    json message = receive();
    if (message.value("id", 0) != last_call_) continue;
    if (message.contains("error")) throw std::runtime_error(method + ": " + message.dump());
    return message["result"];
  }
}

json Browser::receive() {
  std::size_t end = 0;
  while ((end = received_.find('\0')) == std::string::npos) {
    std::array<char, 65536> block{};
    const ssize_t got = socket_ ? ::read(socket_->get(), block.data(), block.size()) : 0;
    if (got <= 0)
      throw std::runtime_error("Chromium fell silent:\n" + read_text(profile_.path() / "log"));
    received_.append(block.data(), got);
  }
  json message = json::parse(received_.substr(0, end));
  received_.erase(0, end + 1);
  if (message.contains("method")) note(message);
  return message;
}

void Browser::note(const json& event) {
  const std::string method = event["method"];
  if (method == "Page.loadEventFired") {
    has_loaded_ = true;
  } else if (method == "Network.requestWillBeSent") {
    const std::string url = event["params"]["request"]["url"];
    if (url != url_ && !url.starts_with("data:")) complaints_.push_back("a request for " + url);
  } else if (method == "Runtime.consoleAPICalled" || method == "Runtime.exceptionThrown" ||
             method == "Log.entryAdded") {
    complaints_.push_back(event["params"].dump());
  }
}

void Browser::open(const std::filesystem::path& page) {
  evaluate("0");  // The previous page's events come before the answer.
  url_ = "file://" + page.native();
  has_loaded_ = false;
  call("Page.navigate", {{"url", url_}});
  while (!has_loaded_) receive();
}

std::string Browser::evaluate(const std::string& expression) {
  const std::string after_a_frame =
      "new Promise((done) => requestAnimationFrame(() => setTimeout(done))).then(() => String(" +
      expression + "))";
  const json answer =
      call("Runtime.evaluate", {{"expression", after_a_frame}, {"awaitPromise", true}});
  if (answer.contains("exceptionDetails"))
    throw std::runtime_error(expression + ": " + answer.dump());
  return answer["result"]["value"];
}

std::string Browser::text_of(const std::string& id) {
  return evaluate("document.getElementById('" + id + "').innerText");
}

Point Browser::point_in(const std::string& id, Point share) {
  const json box = json::parse(
      evaluate("JSON.stringify(document.getElementById('" + id + "').getBoundingClientRect())"));
  return {box["x"].get<double>() + share.x * box["width"].get<double>(),
          box["y"].get<double>() + share.y * box["height"].get<double>()};
}

void Browser::send_mouse(const char* type, Point point, int buttons) {
  const bool is_move = std::string_view(type) == "mouseMoved";
  call("Input.dispatchMouseEvent", {{"type", type},
                                    {"x", point.x},
                                    {"y", point.y},
                                    {"button", is_move && buttons == 0 ? "none" : "left"},
                                    {"buttons", buttons},
                                    {"clickCount", is_move ? 0 : 1}});
}

void Browser::hover(Point point) { send_mouse("mouseMoved", point, 0); }

void Browser::turn_wheel(Point point, double pixels) {
  call("Input.dispatchMouseEvent",
       {{"type", "mouseWheel"}, {"x", point.x}, {"y", point.y}, {"deltaX", 0}, {"deltaY", pixels}});
}

void Browser::drag(Point from, Point to) {
  send_mouse("mousePressed", from, 1);
  send_mouse("mouseMoved", to, 1);
  send_mouse("mouseReleased", to, 0);
}

void Browser::press(const std::string& key) {
  for (const char* type : {"keyDown", "keyUp"}) {
    call("Input.dispatchKeyEvent", {{"type", type}, {"key", key}});
  }
}

}  // namespace test
