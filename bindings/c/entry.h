// Makes an entry of the table from a function that takes references and throws:
//
//   api.SessionGetInputCount = entry([](const OrtSession& session, size_t& out) { out = ...; });
//
// In C a reference is a pointer and a string_view is a `const char*`, and neither may be null. A parameter
// that is a pointer here may be.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "bindings/c/status.h"

namespace sardonyx::c_api {

template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) fail(ORT_INVALID_ARGUMENT, "a required pointer is null");
  return *pointer;
}

inline std::string_view text_at(const char* text) { return &required(text); }

template <class T>
std::span<T> array_at(T* first, std::size_t count) {
  return {count == 0 ? first : &required(first), count};
}

template <class T>
struct Parameter {
  using InC = T;
  static T from_c(T argument) { return argument; }
};
template <class T>
struct Parameter<T&> {
  using InC = T*;
  static T& from_c(T* argument) { return required(argument); }
};
template <>
struct Parameter<std::string_view> {
  using InC = const char*;
  static std::string_view from_c(const char* argument) { return text_at(argument); }
};

template <class Body, class Call = decltype(&Body::operator())>
struct Entry;

template <class Body, class... Parameters>
struct Entry<Body, void (Body::*)(Parameters...) const> {
  static OrtStatus* call(Parameter<Parameters>::InC... arguments) noexcept {
    try {
      Body()(Parameter<Parameters>::from_c(arguments)...);
      return nullptr;
    } catch (...) {
      return current_status(reinterpret_cast<const void*>(&call));
    }
  }
};

template <class Body>
auto entry(Body) {
  return &Entry<Body>::call;
}

/// The entry for a setting that tunes only ONNX Runtime's own machinery.
template <class... Parameters>
OrtStatus* no_effect(Parameters...) noexcept {
  return nullptr;
}

template <class T>
void release(T* object) noexcept {
  delete object;
}

}  // namespace sardonyx::c_api
