#pragma once

#include <utility>

namespace sardonyx {

/// For a static that is never destroyed, since a host may still call us from its own exit handlers:
///
///   static const auto& kernels = lasting(list_kernels());
template <class T>
#if __has_cpp_attribute(gnu::no_dangling)
[[gnu::no_dangling]]
#endif
const T& lasting(T value) {
  return *new T(std::move(value));
}

}  // namespace sardonyx
