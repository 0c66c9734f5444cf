#pragma once
#include <cstdlib>
inline long tune(const char* name, long fallback) {
  const char* v = std::getenv(name);
  return v ? std::atol(v) : fallback;
}
