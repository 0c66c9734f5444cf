// Working memory that stays with a thread, and so in its core's cache, from one kernel to the next.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <memory>
#include <new>

#include "core/memory.h"

namespace sardonyx::onednn {

/// The calling thread's own `T`. A `thread_local` would be destroyed before the host's exit handlers, and its
/// first use ends the process if memory is short.
template <class T>
T& for_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    if (pthread_key_create(&created, [](void* found) { delete static_cast<T*>(found); }) != 0)
      throw std::bad_alloc();
    return created;
  }();
  if (void* found = pthread_getspecific(key)) return *static_cast<T*>(found);
  auto made = std::make_unique<T>();
  if (pthread_setspecific(key, made.get()) != 0) throw std::bad_alloc();
  return *made.release();
}

/// Keeps its content until it has to grow.
class GrowingBuffer {
 public:
  template <class Element>
  Element* at_least(std::int64_t count) {
    if (const std::size_t wanted = count * sizeof(Element); wanted > size_) {
      memory_ = allocate_bytes(wanted);
      size_ = wanted;
    }
    return reinterpret_cast<Element*>(memory_.get());
  }

 private:
  std::shared_ptr<std::byte> memory_;
  std::size_t size_ = 0;
};

}  // namespace sardonyx::onednn
