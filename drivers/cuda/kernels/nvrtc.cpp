#include "drivers/cuda/kernels/nvrtc.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "drivers/cuda/kernels/kernel_errors.hpp"
#include "generated/build_facts.hpp"
#include "support/text.hpp"
#include "yoke/error.hpp"

namespace yoke::drivers::cuda {
namespace {

namespace fs = std::filesystem;

/// Gives the `nvrtcResult`.
template <class... Arguments>
int try_nvrtc(void* library, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
  if (function == nullptr) {
    throw Error(ErrorCode::task_failed,
                fmt::format("this NVRTC has no {}: reinstall the CUDA Toolkit", name));
  }
  return function(arguments...);
}

std::string nvrtc_status(void* library, int status) {
  auto* const describe =
      reinterpret_cast<const char* (*)(int)>(::dlsym(library, "nvrtcGetErrorString"));
  return describe != nullptr ? describe(status) : std::to_string(status);
}

template <class... Arguments>
void call_nvrtc(void* library, const char* name, Arguments... arguments) {
  if (const int status = try_nvrtc(library, name, arguments...); status != 0) {
    throw Error(ErrorCode::task_failed,
                fmt::format("{} reports {}", name, nvrtc_status(library, status)));
  }
}

/// `what` is "CUBIN", "PTX" or "ProgramLog".
std::string output_of_program(void* library, void* program, std::string_view what) {
  std::size_t size = 0;
  call_nvrtc(library, fmt::format("nvrtcGet{}Size", what).c_str(), program, &size);
  std::string output(size, '\0');
  if (size > 0)
    call_nvrtc(library, fmt::format("nvrtcGet{}", what).c_str(), program, output.data());
  return output;
}

/// It quotes the user's source, so only its line breaks are trusted.
std::string printable_log(std::string_view log) {
  constexpr std::size_t kMostBytes = 16384;
  log = log.substr(0, log.find('\0'));
  const bool is_cut = log.size() > kMostBytes;
  log = log.substr(0, kMostBytes);
  std::string text;
  while (!log.empty()) {
    const std::size_t end = std::min(log.find('\n'), log.size());
    if (end > 0) text += '\n' + printable(log.substr(0, end));
    log.remove_prefix(std::min(end + 1, log.size()));
  }
  return is_cut ? text + "\n(the rest is left out)" : text;
}

std::vector<fs::path> nvrtc_directories() {
  std::vector<fs::path> directories;
  for (const char* const variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* const root = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): none is set.
    if (root == nullptr || *root == '\0') continue;
    for (const char* const folder : {"lib64", "lib"})
      directories.push_back(fs::path(root) / folder);
  }
  for (const char* const usual :
       {"", kToolkitLibraries, "/usr/local/cuda/lib64", "/usr/local/cuda-13/lib64",
        "/usr/local/cuda-12/lib64", "/opt/cuda/lib64"}) {
    if (std::ranges::count(directories, fs::path(usual)) == 0) directories.emplace_back(usual);
  }
  return directories;
}

}  // namespace

Nvrtc Nvrtc::load(std::span<const fs::path> directories, int driver_version) {
  // A driver cannot load the cubins of a later major version.
  const bool is_old_driver = driver_version != 0 && driver_version < 13000;
  std::array names{"libnvrtc.so.13", "libnvrtc.so.12"};
  if (is_old_driver) std::ranges::reverse(names);
  std::string refusals;
  for (const char* const name : names) {
    for (const fs::path& directory : directories) {
      const fs::path file = directory / name;
      if (void* const library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))
        return Nvrtc(library);
      if (std::error_code error; !directory.empty() && fs::exists(file, error)) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own.
        refusals += fmt::format(" ({})", printable(::dlerror()));
      }
    }
  }
  std::string places;
  for (const fs::path& directory : directories) {
    places += places.empty() ? "" : ", ";
    places += directory.empty() ? "the loader's path" : printable(directory.native());
  }
  throw Error(
      ErrorCode::task_failed,
      fmt::format("source kernels need NVRTC, but neither {} nor {} can be loaded from {}{}. "
                  "Install the CUDA Toolkit or its NVRTC package, or set CUDA_HOME to it",
                  names[0], names[1], places, refusals));
}

Nvrtc::Nvrtc(void* library) : library_(library) {
  call_nvrtc(library_, "nvrtcVersion", &major_, &minor_);
  if (const link_map* map = nullptr;
      ::dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    std::error_code error;
    path_ = fs::canonical(map->l_name, error);
  }
  // NVRTC asks the loader for this by name alone, which works anywhere once it is loaded.
  const fs::path builtins = path_.parent_path() / ("libnvrtc-builtins.so." + version());
  ::dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", major_, minor_); }

std::string Nvrtc::identity() const {
  std::error_code error;
  return fmt::format("{} {} {}", version(), path_.filename().native(), fs::file_size(path_, error));
}

std::optional<std::string> Nvrtc::why_too_new(int driver_version) const {
  const int driver_major = driver_version / 1000;
  if (driver_major == 0 || driver_major >= major_) return std::nullopt;
  return fmt::format(
      "NVRTC {0} is too new for this driver, which supports CUDA {1}. Update the "
      "driver, or install the NVRTC of CUDA {1}",
      version(), driver_major);
}

std::string Nvrtc::architecture_option(int capability) const {
  int count = 0;
  call_nvrtc(library_, "nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  call_nvrtc(library_, "nvrtcGetSupportedArchs", known.data());
  std::erase_if(known, [&](int architecture) { return architecture > capability; });
  if (known.empty()) {
    throw Error(
        ErrorCode::task_failed,
        fmt::format("NVRTC {} no longer supports the architecture of compute capability {}. "
                    "Use that of an older CUDA Toolkit",
                    version(), capability_text(capability)));
  }
  const int nearest = std::ranges::max(known);
  return fmt::format("-arch={}_{}", nearest == capability ? "sm" : "compute", nearest);
}

std::vector<std::string> Nvrtc::options_for(const KernelSource& source, int capability) const {
  const auto is_given = [&](std::string_view brief, std::string_view full) {
    return std::ranges::any_of(source.options, [&](const std::string& option) {
      return option.starts_with(brief) || option.starts_with(full);
    });
  };
  std::vector<std::string> options = source.options;
  if (!is_given("-arch", "--gpu-architecture")) options.push_back(architecture_option(capability));
  if (!is_given("-std", "--std")) options.emplace_back("-std=c++20");
  // Otherwise a file in the current directory could stand in for one of Yoke's headers.
  if (!source.may_read_files()) options.emplace_back("--no-source-include");
  // NVRTC's own cache would write to the home directory, wherever Yoke's is.
  if (major_ >= 13 && !is_given("-no-cache", "--no-cache")) options.emplace_back("--no-cache");
  return options;
}

KernelBinary Nvrtc::compile(const KernelSource& source, int capability) const {
  const std::string label = kernel_label(source.name);
  const auto c_string = [&](const std::string& text) {
    if (text.find('\0') == std::string::npos) return text.c_str();
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} has a null character in its name, source or options", label));
  };
  const std::vector<std::string> options = options_for(source, capability);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), c_string);
  std::vector<const char*> header_texts;
  std::vector<const char*> header_names;
  for (const BuiltinHeader& header : builtin_headers()) {
    header_texts.push_back(header.text);
    header_names.push_back(header.name);
  }

  // NVRTC tells no types, but it mangles the name of a template's instance. The kernel's own name
  // would not do, since it may be `extern "C"`.
  const std::string text =
      source.text + "\n\ntemplate <class> __global__ void yoke_detail_signature() {}\n";
  const std::string signature = fmt::format("yoke_detail_signature<decltype(+({}))>", source.name);

  void* program = nullptr;
  call_nvrtc(library_, "nvrtcCreateProgram", &program, c_string(text), "source",
             static_cast<int>(header_texts.size()), header_texts.data(), header_names.data());
  const auto destroy = [&](void** made) { try_nvrtc(library_, "nvrtcDestroyProgram", made); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);
  call_nvrtc(library_, "nvrtcAddNameExpression", program, c_string(source.name));
  call_nvrtc(library_, "nvrtcAddNameExpression", program, signature.c_str());
  if (const int status = try_nvrtc(library_, "nvrtcCompileProgram", program,
                                   static_cast<int>(words.size()), words.data())) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("NVRTC {} cannot compile {} ({}):{}", version(), label,
                            nvrtc_status(library_, status),
                            printable_log(output_of_program(library_, program, "ProgramLog"))));
  }
  const auto mangled = [&](const std::string& name) {
    const char* symbol = nullptr;
    call_nvrtc(library_, "nvrtcGetLoweredName", program, name.c_str(), &symbol);
    return symbol;
  };
  KernelBinary binary{mangled(source.name), output_of_program(library_, program, "CUBIN"),
                      mangled(signature)};
  if (binary.image.empty()) binary.image = output_of_program(library_, program, "PTX");
  return binary;
}

const NvrtcSearch& find_nvrtc() {
  // Never destroyed, since a runtime with static storage may launch while the process exits.
  static const auto* const search = []() -> const NvrtcSearch* {
    try {
      return new NvrtcSearch{Nvrtc::load(nvrtc_directories(), supported_cuda_version()), ""};
    } catch (const Error& error) {
      return new NvrtcSearch{std::nullopt, error.what()};
    }
  }();
  return *search;
}

}  // namespace yoke::drivers::cuda
