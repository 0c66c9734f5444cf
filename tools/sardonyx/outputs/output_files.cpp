#include "tools/sardonyx/outputs/output_files.h"

#include "core/error.h"
#include "loader/value_proto.h"
#include "tools/sardonyx/formats/npy.h"
#include "tools/sardonyx/formats/zip.h"
#include "tools/sardonyx/outputs/zipped_scores.h"
#include "tools/sardonyx/support/files.h"
#include "tools/sardonyx/support/summary.h"

namespace sardonyx::tools {
namespace {

std::string as_npy(const NamedValue& output) {
  try {
    if (const std::optional<ZippedScores> zipped = unzip(output.value)) return serialize_npy(zipped->scores);
    if (!output.value.is_tensor())
      unsupported(".npy holds only tensors, and this is {}", headline(output.value));
    return serialize_npy(output.value.tensor());
  } catch (const Error& error) {
    fail(error.kind(), "output \"{}\": {}; use --format pb", output.name, error.what());
  }
}

std::vector<FileContent> file_for_each(const Outputs& outputs, const Model& model, bool as_proto) {
  const std::vector<ValueInfo> declared = model.outputs();
  std::vector<FileContent> files;
  for (const NamedValue& output : outputs) {
    const std::size_t index = files.size();
    files.push_back({fmt::format("output_{}.{}", index, as_proto ? "pb" : "npy"),
                     as_proto ? serialize_value_proto(output, declared[index].type) : as_npy(output)});
  }
  return files;
}

std::string as_json(const Outputs& outputs) {
  std::vector<Json> entries;
  for (const NamedValue& output : outputs)
    entries.push_back(Json::object(json_members(output, Elements::Include)));
  return Json::object({{"outputs", Json::array(entries)}}).text() + '\n';
}

std::vector<FileContent> serialize(const Outputs& outputs, const Model& model, FileFormat format) {
  if (format == FileFormat::Json) return {{"outputs.json", as_json(outputs)}};
  std::vector<FileContent> files = file_for_each(outputs, model, format == FileFormat::Pb);
  if (format != FileFormat::Npz) return files;
  std::vector<ZipMember> members;
  members.reserve(files.size());
  for (FileContent& file : files) members.push_back({file.path, std::move(file.bytes)});
  return {{"outputs.npz", serialize_zip(members)}};
}

}  // namespace

std::vector<std::string> save_outputs(const Outputs& outputs, const Model& model,
                                      const std::filesystem::path& folder, FileFormat format) {
  std::vector<FileContent> files = serialize(outputs, model, format);
  for (FileContent& file : files) file.path = folder / file.path;
  create_folder(folder);
  write_files(files);
  std::vector<std::string> paths(outputs.size());
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = files[files.size() == 1 ? 0 : i].path;
  return paths;
}

}  // namespace sardonyx::tools
