// The parts of `sardonyx._native`. `_native.pyi` states what Python sees of them.
#pragma once

#include <nanobind/nanobind.h>

namespace sardonyx::python {

void bind_model(nanobind::module_& module);
void bind_runner(nanobind::module_& module);

}  // namespace sardonyx::python
