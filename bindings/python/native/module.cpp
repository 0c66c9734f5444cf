#include <exception>

#include "bindings/python/native/bindings.h"
#include "bindings/python/native/values.h"
#include "sardonyx/error.h"

namespace nb = nanobind;

namespace sardonyx::python {
namespace {

// ONNX Runtime's nearest exception.
const char* class_name(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::InvalidModel: return "InvalidGraph";
    case ErrorKind::Unsupported: return "NotImplemented";
    case ErrorKind::InvalidInput: return "InvalidArgument";
    default: return "Fail";
  }
}

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("sardonyx._errors").attr(class_name(error));
    PyErr_SetObject(type.ptr(), to_text(error.what()).ptr());
  }
}

}  // namespace
}  // namespace sardonyx::python

NB_MODULE(_native, module) {
  // A session that a daemon thread or a cache holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(sardonyx::python::translate);
  sardonyx::python::import_numpy();
  sardonyx::python::bind_model(module);
  sardonyx::python::bind_runner(module);
  module.attr("version") = SARDONYX_VERSION;
}
