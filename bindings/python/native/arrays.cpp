#include "bindings/python/native/arrays.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>
#include <numpy/arrayobject.h>

#include <array>
#include <cstdint>
#include <utility>

#include "runtime/api/port.hpp"

namespace yoke::python {
namespace {

/// Stands for the address of a buffer that has no elements, since NumPy allocates for a null one.
alignas(detail::kBufferAlignment) std::byte no_elements;

struct Geometry {
  std::array<npy_intp, 3> shape{};
  std::array<npy_intp, 3> strides{};
};

PyArray_Descr* descriptor_of(const Form& form) {
  return reinterpret_cast<PyArray_Descr*>(form.dtype.ptr());
}

Geometry geometry_of(const detail::Buffer& buffer, const Form& form) {
  const detail::Index3 extents{buffer.nx, buffer.ny, buffer.nz};
  const detail::Index3 strides{1, buffer.ldy, buffer.ldz};
  Geometry geometry;
  for (std::size_t axis = 0; axis < form.axes.size(); ++axis) {
    geometry.shape.at(axis) = static_cast<npy_intp>(extents.at(form.axes[axis]));
    geometry.strides.at(axis) =
        static_cast<npy_intp>(strides.at(form.axes[axis])) * PyDataType_ELSIZE(descriptor_of(form));
  }
  return geometry;
}

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

void release_buffer(PyObject* owner) {
  runtime::Port::release_address(PyCapsule_GetPointer(owner, nullptr));
}

/// A tensor that came by DLPack. Its producer keeps the memory while this lives.
struct Tensor {
  nb::ndarray<nb::ro> array;
  bool writable = false;
};

Tensor import_tensor(nb::handle capsule) {
  if (nb::ndarray<> writable; nb::try_cast(capsule, writable, false)) {
    return {nb::ndarray<nb::ro>(writable), true};
  }
  return {nb::cast<nb::ndarray<nb::ro>>(capsule, false), false};
}

nb::tuple describe_tensor(const Tensor& tensor) {
  const auto& array = tensor.array;
  const nb::dlpack::dtype type = array.dtype();
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                        std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                        nb::make_tuple(type.code, type.bits, type.lanes), tensor.writable);
}

}  // namespace

std::size_t span_of(const detail::Buffer& buffer, std::size_t element_size) {
  const auto [data, nx, ny, nz, ldy, ldz] = buffer;
  return nx * ny * nz == 0 ? 0 : (nx + (ny - 1) * ldy + (nz - 1) * ldz) * element_size;
}

BufferLoan::BufferLoan(const detail::Buffer& buffer) : buffer_(buffer) {
  if (buffer.data == nullptr || buffer.nx * buffer.ny * buffer.nz == 0) buffer_.data = &no_elements;
  owner_ = checked(PyCapsule_New(buffer_.data, nullptr, nullptr));
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library draws on its reserve of memory.
BufferLoan::~BufferLoan() {
  if (!owner_.is_valid() || !is_in_use()) return;
  runtime::Port::retain_address(buffer_.data);
  PyCapsule_SetDestructor(owner_.ptr(), release_buffer);
}

nb::tuple BufferLoan::addresses(const Form& form) const {
  const auto first = reinterpret_cast<std::uintptr_t>(buffer_.data);
  return nb::make_tuple(first, first + span_of(buffer_, PyDataType_ELSIZE(descriptor_of(form))));
}

nb::object BufferLoan::on_host(const Form& form, bool writable) const {
  Geometry geometry = geometry_of(buffer_, form);
  form.dtype.inc_ref();  // The array takes it over, as it does the owner's.
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, descriptor_of(form), static_cast<int>(form.axes.size()), geometry.shape.data(),
      geometry.strides.data(), buffer_.data, writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()),
                            owner_.inc_ref().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

nb::object BufferLoan::on_gpu(const Form& form) const {
  static constinit Imported type("yoke._gpu", "DeviceArray");
  const Geometry geometry = geometry_of(buffer_, form);
  const auto as_tuple = [&](const std::array<npy_intp, 3>& all) {
    return nb::tuple(nb::cast(std::vector(all.data(), all.data() + form.axes.size())));
  };
  const bool is_empty = buffer_.data == &no_elements;
  return type.get()(is_empty ? 0 : reinterpret_cast<std::uintptr_t>(buffer_.data),
                    as_tuple(geometry.shape), as_tuple(geometry.strides), form.dtype,
                    nb::tuple(nb::cast(form.axes)), owner_);
}

void bind_arrays(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
  nb::class_<Form>(module, "Form")
      .def(nb::init<nb::object, std::vector<unsigned>>())
      .def_ro("dtype", &Form::dtype)
      .def_prop_ro("axes", [](const Form& form) { return nb::tuple(nb::cast(form.axes)); });
  nb::class_<Tensor>(module, "Tensor").def("describe", describe_tensor);
  module.def("import_tensor", import_tensor);
}

}  // namespace yoke::python
