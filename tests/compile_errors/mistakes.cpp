// Compiles as it stands. Each macro adds a mistake, whose message CMakeLists.txt gives.
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <yoke/yoke.hpp>

using Floats = yoke::Vector<float>;
using ConstFloats = yoke::Vector<const float>;

namespace {

[[maybe_unused]] void use(yoke::Runtime& rt, const yoke::Data<Floats>& data,
                          const yoke::Data<ConstFloats>& constant) {
  const auto axpy = yoke::Codelet<Floats, ConstFloats, float>("axpy");
  rt.submit(axpy, data, constant, 2.0F);
#if defined(WRONG_ELEMENT)
  rt.submit(axpy, data, rt.create<yoke::Vector<double>>(1), 2.0F);
#elif defined(WRONG_ARGUMENT)
  rt.submit(axpy, data, data, std::string());
#elif defined(TOO_FEW)
  rt.submit(axpy, data, data);
#elif defined(TOO_MANY)
  rt.submit([](Floats) {}, data, 1);
#elif defined(WRITES_CONST_DATA)
  rt.submit(axpy, constant, data, 2.0F);
#elif defined(OVERWRITES_INPUT)
  rt.submit(axpy, data, yoke::overwrite(data), 2.0F);
#elif defined(REFERENCE)
  yoke::Codelet<Floats, int&>("bad");
#elif defined(HANDLE)
  yoke::Codelet<yoke::Data<Floats>>("bad");
#elif defined(STRING_VIEW)
  yoke::Codelet<int, int, std::string_view>("bad");
#elif defined(SPAN)
  rt.submit([](std::span<int>) {}, std::span<int>());
#elif defined(BODY_WRITES_INPUT)
  static_cast<void>(axpy.cpu([](Floats, Floats, float) {}));
#elif defined(TEMPORARY)
  static_cast<void>(rt.manage(std::vector<float>(3)));
#elif defined(NOT_TRIVIAL)
  static_cast<void>(rt.create<yoke::Vector<std::string>>(3));
#endif
}

}  // namespace
