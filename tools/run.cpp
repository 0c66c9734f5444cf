#include "core/error.h"
#include "loader/value_proto.h"
#include "tools/commands.h"
#include "tools/console.h"
#include "tools/files.h"
#include "tools/inputs.h"
#include "tools/npy.h"
#include "tools/summary.h"
#include "tools/text.h"

namespace sardonyx::tools {
namespace {

std::string as_npy(const NamedValue& output) {
  try {
    if (!output.value.is_tensor())
      unsupported(".npy holds only tensors, and this is {}", headline(output.value));
    return serialize_npy(output.value.tensor());
  } catch (const Error& error) {
    fail(error.kind(), "output \"{}\": {}; use --format pb", output.name, error.what());
  }
}

// Files are numbered, because a name from a model must never decide a path.
std::vector<std::string> save_outputs(const Outputs& outputs, const Model& model, const Options& options) {
  const std::filesystem::path folder = *options.output_folder;
  const std::vector<ValueInfo> declared = model.outputs();
  const bool npy = options.format == FileFormat::Npy;
  std::vector<FileContent> files;
  std::vector<std::string> paths;
  for (const NamedValue& output : outputs) {
    const std::size_t index = files.size();
    paths.push_back(folder / fmt::format("output_{}.{}", index, npy ? "npy" : "pb"));
    files.push_back(
        {paths.back(), npy ? as_npy(output) : serialize_value_proto(output, declared[index].type)});
  }
  std::error_code error;
  create_directories(folder, error);
  if (error) fail(ErrorKind::Io, "{}: cannot create the folder: {}", folder.string(), error.message());
  write_files(files);
  return paths;
}

void print_json(const Outputs& outputs, const std::vector<std::string>& paths) {
  std::vector<Json> entries;
  for (const auto& [name, value] : outputs) {
    Json::Members members = json_members(value, paths.empty() ? Elements::Include : Elements::Omit);
    members.emplace(members.begin(), "name", name);
    if (!paths.empty()) members.emplace_back("file", paths[entries.size()]);
    entries.push_back(Json::object(members));
  }
  print_line(Json::object({{"outputs", Json::array(entries)}}).text());
}

void print_summaries(const Outputs& outputs, const std::vector<std::string>& paths) {
  auto path = paths.begin();
  for (const NamedValue& output : outputs) {
    print_line(summarize(output));
    if (path != paths.end()) print_line("  saved as " + printable(*path++));
  }
}

}  // namespace

ExitStatus run_command(const Options& options) {
  const Model model = open_model(options);
  Session session = model.compile(options.compile).session({.max_memory = options.max_memory});
  const Outputs outputs = session.run(
      gather_inputs(model, options, options.random ? MissingInputs::Randomize : MissingInputs::Refuse));
  std::vector<std::string> paths;
  if (options.output_folder) paths = save_outputs(outputs, model, options);
  (options.json ? print_json : print_summaries)(outputs, paths);
  return ExitStatus::Success;
}

}  // namespace sardonyx::tools
