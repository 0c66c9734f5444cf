#include "bindings/python/native/values.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <nanobind/stl/string.h>
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "sardonyx/error.h"

namespace nb = nanobind;

namespace sardonyx::python {
namespace {

using enum ElementType;

constexpr std::array<std::pair<ElementType, int>, 16> kNumpyTypes{{
    {Float32, NPY_FLOAT32},
    {Int64, NPY_INT64},
    {Int64, NPY_LONGLONG},
    {Int32, NPY_INT32},
    {Bool, NPY_BOOL},
    {UInt8, NPY_UINT8},
    {Int8, NPY_INT8},
    {Float16, NPY_FLOAT16},
    {Float64, NPY_FLOAT64},
    {Int16, NPY_INT16},
    {UInt16, NPY_UINT16},
    {UInt32, NPY_UINT32},
    {UInt64, NPY_UINT64},
    {UInt64, NPY_ULONGLONG},
    {Complex64, NPY_COMPLEX64},
    {Complex128, NPY_COMPLEX128},
}};

[[noreturn]] void refuse(const std::string& name, const std::string& reason) {
  throw Error(ErrorKind::InvalidInput, '"' + name + "\" " + reason);
}

template <class T>
nb::object owned(T* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject*>(result));
}

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

nb::handle dtype_of(nb::handle array) { return reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(array))); }

// Knows the types that NumPy lacks.
nb::module_ type_tables() { return nb::module_::import_("sardonyx._types"); }

ElementType element_type(nb::handle array) {
  const int number = PyArray_TYPE(as_array(array));
  const auto* const found = std::ranges::find(kNumpyTypes, number, &std::pair<ElementType, int>::second);
  if (found != kNumpyTypes.end()) return found->first;
  return static_cast<ElementType>(nb::cast<int>(type_tables().attr("element_type_of")(dtype_of(array))));
}

// Returns a new reference, for NumPy to steal.
PyArray_Descr* descriptor_of(ElementType type) {
  const auto* const found = std::ranges::find(kNumpyTypes, type, &std::pair<ElementType, int>::first);
  if (found != kNumpyTypes.end()) return PyArray_DescrFromType(found->second);
  return reinterpret_cast<PyArray_Descr*>(
      type_tables().attr("dtype_of")(static_cast<int>(type)).release().ptr());
}

Shape shape_of(nb::handle array) {
  const npy_intp* const sizes = PyArray_DIMS(as_array(array));
  return {sizes, sizes + PyArray_NDIM(as_array(array))};
}

// The bits of a type that is narrower than the byte which holds it, else 0.
int narrow_bits(ElementType type) {
  switch (type) {
    case Int2:
    case UInt2: return 2;
    case Int4:
    case UInt4:
    case Float4E2M1: return 4;
    case Float6E2M3:
    case Float6E3M2: return 6;
    default: return 0;
  }
}

bool is_narrow_signed(ElementType type) { return type == Int4 || type == Int2; }

// ml_dtypes leaves the spare bits of a byte undefined on the way in, and wants them clear on the way out.
Tensor with_spare_bits_set(const Tensor& tensor, bool extend_sign) {
  const int spare = 8 - narrow_bits(tensor.type());
  Tensor copy = tensor.clone();
  for (std::byte& byte : copy.mutable_bytes()) {
    const std::byte high = byte << spare;
    byte = extend_sign ? static_cast<std::byte>(static_cast<std::int8_t>(high) >> spare) : high >> spare;
  }
  return copy;
}

std::string to_string(nb::handle item) {
  if (nb::isinstance<nb::bytes>(item)) {
    const auto bytes = nb::borrow<nb::bytes>(item);
    return {bytes.c_str(), bytes.size()};
  }
  // As in ONNX Runtime, whose users rely on a missing cell of pandas becoming "nan".
  const nb::str text(item);
  Py_ssize_t size = 0;
  const char* const utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (utf8 == nullptr) throw nb::python_error();
  return {utf8, static_cast<std::size_t>(size)};
}

Tensor to_strings(nb::handle array) {
  Tensor tensor(String, shape_of(array));
  const nb::list items(owned(PyArray_Ravel(as_array(array), NPY_CORDER)).attr("tolist")());
  std::size_t index = 0;
  for (std::string& text : tensor.mutable_data<std::string>()) text = to_string(items[index++]);
  return tensor;
}

Tensor to_tensor(const std::string& name, nb::handle object, Borrowed& borrowed) {
  if (!PyArray_Check(object.ptr()))
    refuse(name, std::string("must be a NumPy array, but is of type ") + nb::inst_name(object).c_str());
  const ElementType type = element_type(object);
  if (type == String) return to_strings(object);
  const nb::handle array = borrowed.emplace_back(
      PyArray_ISCARRAY_RO(as_array(object))
          ? nb::borrow(object)
          : owned(PyArray_CheckFromAny(object.ptr(), nullptr, 0, 0,
                                       NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED, nullptr)));
  Tensor tensor(type, shape_of(array), PyArray_DATA(as_array(array)), nullptr);
  return narrow_bits(type) == 0 ? tensor : with_spare_bits_set(tensor, is_narrow_signed(type));
}

Value to_item(const std::string& name, nb::handle object, Borrowed& borrowed) {
  if (!nb::isinstance<nb::tuple>(object) || nb::len(object) != 2) return to_tensor(name, object, borrowed);
  return Map{to_tensor(name, object[0], borrowed), to_tensor(name, object[1], borrowed)};
}

nb::object new_array(PyArray_Descr* descriptor, const Shape& shape, const void* elements) {
  return owned(PyArray_NewFromDescr(&PyArray_Type, descriptor, static_cast<int>(shape.size()), shape.data(),
                                    nullptr, const_cast<void*>(elements),
                                    elements != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
}

nb::object from_strings(const Tensor& tensor) {
  nb::object array = new_array(PyArray_DescrFromType(NPY_OBJECT), tensor.shape(), nullptr);
  auto* slot = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
  for (const std::string& text : tensor.data<std::string>()) {
    nb::object item = owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), nullptr));
    Py_XDECREF(std::exchange(*slot++, item.release().ptr()));
  }
  return array;
}

nb::object from_tensor(Tensor tensor) {
  if (tensor.type() == String) return from_strings(tensor);
  auto kept = std::make_unique<Tensor>(is_narrow_signed(tensor.type()) ? with_spare_bits_set(tensor, false)
                                                                       : std::move(tensor));
  nb::object array = new_array(descriptor_of(kept->type()), kept->shape(), kept->bytes().data());
  nb::capsule owner(kept.release(), [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

nb::dict from_map(const Map& map) {
  const nb::list keys = nb::steal<nb::list>(owned(PyArray_ToList(as_array(from_tensor(map.keys)))).release());
  const nb::list values =
      nb::steal<nb::list>(owned(PyArray_ToList(as_array(from_tensor(map.values)))).release());
  // Callers take `values()` as a row of scores, which ONNX Runtime gives in the order of the keys.
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return map.keys.type() == String ? map.keys.data<std::string>()[a] < map.keys.data<std::string>()[b]
                                     : nb::object(keys[a]) < nb::object(keys[b]);
  });
  nb::dict result;
  for (const std::size_t i : order) result[nb::object(keys[i])] = values[i];
  return result;
}

// The memory that has been handed out. Python's callers write to their results.
class Claims {
 public:
  Tensor unshared(const Tensor& tensor) {
    const std::span<const std::byte> bytes = tensor.bytes();
    if (bytes.empty()) return tensor;
    const auto next = start_by_end_.upper_bound(bytes.data());
    const std::byte* const end = std::to_address(bytes.end());
    if (next != start_by_end_.end() && std::less()(next->second, end)) return tensor.clone();
    start_by_end_.emplace(end, bytes.data());
    return tensor;
  }

 private:
  std::map<const std::byte*, const std::byte*> start_by_end_;
};

nb::object from_value(const Value& value, Claims& claims) {
  if (value.is_tensor()) return from_tensor(claims.unshared(value.tensor()));
  if (value.is_map()) return from_map(value.map());
  if (!value.has_value()) return nb::none();
  nb::list items;
  for (const Value& item : value.sequence().items) items.append(from_value(item, claims));
  return items;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() != 0) throw nb::python_error();
}

Value to_value(const std::string& name, nb::handle object, Borrowed& borrowed) {
  if (object.is_none()) return {};
  if (!nb::isinstance<nb::list>(object)) return to_item(name, object, borrowed);
  Sequence sequence;
  for (const nb::handle item : nb::borrow<nb::list>(object))
    sequence.items.push_back(to_item(name, item, borrowed));
  if (!sequence.items.empty()) sequence.element = sequence.items.front().type().element;
  return sequence;
}

OutputBuffer to_buffer(const std::string& name, nb::handle object, Borrowed& borrowed) {
  const bool is_usable = PyArray_Check(object.ptr()) && PyArray_ISCARRAY(as_array(object));
  if (!is_usable) refuse(name, "must be bound to a dense, writable array");
  const ElementType type = element_type(object);
  if (type == String) refuse(name, "holds strings, which cannot be written to a buffer");
  borrowed.push_back(nb::borrow(object));
  auto* const first = static_cast<std::byte*>(PyArray_DATA(as_array(object)));
  return {name, type, std::span(first, static_cast<std::size_t>(PyArray_NBYTES(as_array(object))))};
}

nb::list to_python(const Outputs& outputs) {
  Claims claims;
  nb::list results;
  for (const NamedValue& output : outputs) results.append(from_value(output.value, claims));
  return results;
}

nb::str to_text(const std::string& text) {
  return nb::steal<nb::str>(owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")).release());
}

}  // namespace sardonyx::python
