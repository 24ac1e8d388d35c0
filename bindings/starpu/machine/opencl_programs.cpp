// Building a program's OpenCL C for every device, and keeping the binaries that it asks for.
#include <cstring>
#include <filesystem>
#include <span>
#include <string>

#include "bindings/starpu/base/session.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace yoke::starpu {
namespace {

namespace cl = opencl_api;

constexpr std::size_t kLargestProgramFile = std::size_t{1} << 30U;

struct SourceFile {
  std::filesystem::path path;
  std::string text;

  [[nodiscard]] std::string folder() const { return path.parent_path(); }
};

SourceFile find_source(const char* name) {
  const std::filesystem::path folder = environment_variable("STARPU_OPENCL_PROGRAM_DIR");
  for (const std::filesystem::path& path : {std::filesystem::path(name), folder / name}) {
    if (auto text = read_file(path, kLargestProgramFile)) return {path, std::move(*text)};
  }
  refuse("there is no file {}, here or in STARPU_OPENCL_PROGRAM_DIR", printable(name));
}

/// Lets the source include the files beside it.
std::string options_for(const SourceFile& file, const char* given) {
  const std::string folder = file.folder().empty() ? "." : file.folder();
  const char* const quote = folder.find(' ') != std::string::npos ? "\"" : "";
  return fmt::format("{} -I {}{}{}", given != nullptr ? given : "", quote, folder, quote);
}

std::span<const opencl::Device> all_devices() {
  static_cast<void>(session().port());
  return session().workers.opencl_devices;
}

void unload(starpu_opencl_program& program) {
  for (_cl_program*& own : std::span(program.programs).first(session().workers.opencl)) {
    if (own != nullptr) opencl::functions().release_program(std::exchange(own, nullptr));
  }
}

/// `create(device, status)` gives each device's program. Returns what StarPU's calls do.
template <class Create>
int build_everywhere(starpu_opencl_program& program, const char* options, const Create& create) {
  program = {};
  _cl_program** next = program.programs;
  for (const opencl::Device& device : all_devices()) {
    opencl::Status status = cl::kSuccess;
    _cl_program* const made = *next++ = create(*device.engine, &status);
    _cl_device_id* const id = device.engine->device();
    if (made != nullptr)
      status = opencl::functions().build_program(made, 1, &id, options, nullptr, nullptr);
    if (status == cl::kSuccess) continue;
    const std::string log =
        made != nullptr ? cl::text_of(opencl::functions().get_build_info, made, id, cl::kBuildLog)
                        : "";
    warn(fmt::format("an OpenCL program does not build: {}", starpu_opencl_error_string(status)));
    fmt::print(stderr, "{}\n", log);
    unload(program);
    return EXIT_FAILURE;
  }
  return 0;
}

int build_source(const char* source, starpu_opencl_program& program, const char* options) {
  return build_everywhere(program, options, [&](const OpenCl& device, opencl::Status* status) {
    return opencl::functions().program_from_source(device.context(), 1, &source, nullptr, status);
  });
}

int build_file(const char* name, starpu_opencl_program& program, const char* options) {
  program = {};
  if (all_devices().empty()) return 0;  // Then the file need not be there.
  const SourceFile file = find_source(name);
  return build_source(file.text.c_str(), program, options_for(file, options).c_str());
}

/// A binary serves one model of device, under one driver.
std::filesystem::path path_of_binary(const char* name, const OpenCl& device) {
  std::filesystem::path home = environment_variable("STARPU_HOME");
  if (home.empty()) home = environment_variable("HOME");
  const auto about = [&](cl::Name what) {
    return cl::text_of(opencl::functions().get_device_info, device.device(), what);
  };
  return home / ".starpu/opencl/yoke" /
         fmt::format("{}.{:x}.{:x}", std::filesystem::path(name).filename().native(),
                     stable_hash(name),
                     stable_hash(about(cl::kDeviceName) + about(cl::kDriverVersion)));
}

void keep_binaries(const char* name, starpu_opencl_program& program) {
  _cl_program** next = program.programs;
  for (const opencl::Device& device : all_devices()) {
    const auto get = opencl::functions().get_program_info;
    std::string binary(cl::value_of<std::size_t>(get, *next, cl::kProgramBinarySizes), '\0');
    char* place = binary.data();
    opencl::require(
        get(*next++, cl::kProgramBinaries, sizeof place, static_cast<void*>(&place), nullptr),
        "clGetProgramInfo");
    const std::filesystem::path path = path_of_binary(name, *device.engine);
    std::filesystem::create_directories(path.parent_path());
    replace_file(path, binary);
  }
  unload(program);
}

_cl_program* read_binary(const char* name, const OpenCl& device, opencl::Status* status) {
  const auto binary = read_file(path_of_binary(name, device), kLargestProgramFile);
  if (!binary) refuse("{} has not been compiled for this device and driver", printable(name));
  _cl_device_id* const id = device.device();
  const std::size_t size = binary->size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
  return opencl::functions().program_from_binary(device.context(), 1, &id, &size, &bytes, nullptr,
                                                 status);
}

void put_text(const std::string& text, char* place) {
  std::memcpy(place, text.c_str(), text.size() + 1);
}

char* allocate_text(const std::string& text) {
  char* const copy = ::strdup(text.c_str());
  if (copy == nullptr) throw std::bad_alloc();
  return copy;
}

}  // namespace
}  // namespace yoke::starpu

using namespace yoke::starpu;

int starpu_opencl_load_opencl_from_file(const char* file, starpu_opencl_program* program,
                                        const char* options) {
  return guarded(__func__, [&] { return build_file(file, *program, options); });
}

int starpu_opencl_load_opencl_from_string(const char* source, starpu_opencl_program* program,
                                          const char* options) {
  return guarded(__func__, [&] { return build_source(source, *program, options); });
}

int starpu_opencl_compile_opencl_from_file(const char* file, const char* options) {
  return guarded(__func__, [&] {
    starpu_opencl_program program{};
    const int status = build_file(file, program, options);
    if (status == 0) keep_binaries(file, program);
    return status;
  });
}

int starpu_opencl_compile_opencl_from_string(const char* source, const char* name,
                                             const char* options) {
  return guarded(__func__, [&] {
    starpu_opencl_program program{};
    const int status = build_source(source, program, options);
    if (status == 0) keep_binaries(name, program);
    return status;
  });
}

int starpu_opencl_load_binary_opencl(const char* name, starpu_opencl_program* program) {
  return guarded(__func__, [&] {
    return build_everywhere(*program, nullptr,
                            [&](const yoke::OpenCl& device, opencl::Status* status) {
                              return read_binary(name, device, status);
                            });
  });
}

int starpu_opencl_unload_opencl(starpu_opencl_program* program) {
  guarded(__func__, [&] { unload(*program); });
  return 0;
}

void starpu_opencl_load_program_source(const char* file, char* path, char* folder, char* source) {
  guarded(__func__, [&] {
    const SourceFile found = find_source(file);
    put_text(found.path, path);
    put_text(found.folder(), folder);
    put_text(found.text, source);
  });
}

void starpu_opencl_load_program_source_malloc(const char* file, char** path, char** folder,
                                              char** source) {
  guarded(__func__, [&] {
    const SourceFile found = find_source(file);
    *path = allocate_text(found.path);
    *folder = allocate_text(found.folder());
    *source = allocate_text(found.text);
  });
}
