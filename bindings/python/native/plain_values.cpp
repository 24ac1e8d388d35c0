#include "bindings/python/native/plain_values.hpp"

#include <bit>
#include <cstring>

namespace yoke::python {
namespace {

std::optional<std::uint64_t> bits_of_numpy_number(nb::handle value) {
  static constinit Imported number("numpy", "number");
  static constinit Imported boolean("numpy", "bool_");
  static constinit Imported duration("numpy", "timedelta64");  // Its bits lack its unit.
  const auto is_a = [&](Imported& type) {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.get().ptr())) != 0;
  };
  if (!(is_a(number) || is_a(boolean)) || is_a(duration)) return std::nullopt;
  const auto bytes = nb::cast<nb::bytes>(value.attr("tobytes")());
  std::uint64_t bits = 0;
  if (bytes.size() > sizeof bits) return std::nullopt;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

std::optional<std::uint64_t> bits_of(nb::handle value) {
  if (value.is_none()) return 0;
  if (PyFloat_CheckExact(value.ptr()))
    return std::bit_cast<std::uint64_t>(PyFloat_AS_DOUBLE(value.ptr()));
  if (!PyLong_CheckExact(value.ptr()) && !PyBool_Check(value.ptr()))
    return bits_of_numpy_number(value);
  int overflow = 0;
  const auto integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0) return std::nullopt;
  return static_cast<std::uint64_t>(integer);
}

}  // namespace

std::optional<std::vector<std::uint64_t>> words_of(const nb::list& values,
                                                   const std::vector<std::size_t>& places) {
  std::vector<std::uint64_t> words;
  words.reserve(2 * places.size());
  for (const std::size_t place : places) {
    const nb::object value = values[place];
    const std::optional<std::uint64_t> bits = bits_of(value);
    if (!bits) return std::nullopt;
    words.push_back(reinterpret_cast<std::uintptr_t>(value.type().ptr()));
    words.push_back(*bits);
  }
  return words;
}

}  // namespace yoke::python
