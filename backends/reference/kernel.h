// A reference kernel is a plain function, and one row of its family's table:
//
//   {"Conv", kernel<conv>},    // void conv(const ops::Conv& op, const KernelCall& call)
//   {"Where", kernel<where>},  // void where(const KernelCall& call)
//
// These kernels are the oracle. They read like the specification, accumulate in double, and give the same
// bits for any number of threads.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "backends/kernel_call.h"
#include "graph/operation.h"

namespace sardonyx::reference {

using Kernel = void (*)(const Operation&, const KernelCall&);

template <class Parsed>
void call_kernel(void (*function)(const Parsed&, const KernelCall&), const Operation& op,
                 const KernelCall& call) {
  function(op.as<Parsed>(), call);
}

inline void call_kernel(void (*function)(const KernelCall&), const Operation&, const KernelCall& call) {
  function(call);
}

template <auto Function>
void kernel(const Operation& op, const KernelCall& call) {
  call_kernel(Function, op, call);
}

struct KernelEntry {
  std::string_view name;
  Kernel run;
};

using Family = std::vector<KernelEntry>;

/// The kernel for `Operation::name()`. Throws when there is none.
Kernel find_kernel(std::string_view name);

}  // namespace sardonyx::reference
