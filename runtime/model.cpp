#include "sardonyx/model.h"

#include "loader/loader.h"
#include "runtime/compiled_model.h"
#include "runtime/run_node.h"

namespace sardonyx {
namespace {

std::vector<ValueInfo> declared_inputs(const Graph& graph, bool with_initializer) {
  std::vector<ValueInfo> found;
  for (const ValueId input : graph.inputs) {
    const auto& [declared, constant] = graph.values[input];
    if ((constant != nullptr) == with_initializer) found.push_back(declared);
  }
  return found;
}

}  // namespace

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(std::make_shared<LoadedModel>(load_model(path, options.copy_weights)));
}

Model Model::load(std::span<const std::byte> bytes) {
  return Model(std::make_shared<LoadedModel>(load_model(bytes)));
}

std::vector<ValueInfo> Model::inputs() const { return declared_inputs(loaded_->graph, false); }

std::vector<ValueInfo> Model::optional_inputs() const { return declared_inputs(loaded_->graph, true); }

std::vector<ValueInfo> Model::outputs() const {
  std::vector<ValueInfo> found;
  found.reserve(loaded_->graph.outputs.size());
  for (const ValueId output : loaded_->graph.outputs) found.push_back(loaded_->graph.values[output].declared);
  return found;
}

const std::vector<std::string>& Model::warnings() const { return loaded_->warnings; }

Program Model::compile(const CompileOptions& options) const {
  try {
    return Program(std::make_shared<CompiledModel>(loaded_, options));
  } catch (...) {
    rethrow_current_in(loaded_->source);
  }
}

Session Program::session(SessionOptions options) const { return {compiled_, std::move(options)}; }

Backend Program::backend() const { return compiled_->backend(); }

int Program::threads() const { return compiled_->threads(); }

}  // namespace sardonyx
