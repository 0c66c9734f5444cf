#include "tools/sardonyx/inputs/many_files.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "tools/sardonyx/inputs/binding.h"
#include "tools/sardonyx/inputs/name_index.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/text.h"

namespace sardonyx::tools {
namespace {

namespace fs = std::filesystem;

bool is_folder(const fs::path& path) {
  std::error_code no_such_path;
  return is_directory(path, no_such_path);
}

bool is_same(const fs::path& first, const fs::path& second) {
  std::error_code no_such_path;
  return equivalent(first, second, no_such_path);
}

class FolderWalk {
 public:
  explicit FolderWalk(const Options& options) : options_(options) {}

  std::vector<fs::path> list(const fs::path& folder) {
    visit(folder);
    const std::string hint = passed_over_ == 0 ? ""
                                               : fmt::format("{}, which --recursive would take",
                                                             counted(passed_over_, "subfolder"));
    if (files_.empty())
      invalid_input("{}: the folder has no files{}{}", folder.string(), hint.empty() ? "" : ", only ", hint);
    if (!hint.empty()) print_diagnostic("note", fmt::format("{} also has {}", folder.string(), hint));
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  void visit(const fs::path& folder) {
    std::error_code error;
    // A link can lead back to a folder that holds it.
    if (!visited_.insert(canonical(folder, error)).second) return;
    std::vector<fs::directory_entry> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry);
    }
    if (error) fail(ErrorKind::Io, "{}: cannot list the folder: {}", folder.string(), error.message());
    // So a folder is listed under its own name rather than under a link's.
    std::ranges::sort(entries, {},
                      [](const auto& entry) { return std::pair(entry.is_symlink(), entry.path()); });
    for (const fs::directory_entry& entry : entries) add(entry);
  }

  void add(const fs::directory_entry& entry) {
    // A broken link is kept, so that it is reported in its turn.
    std::error_code broken_link;
    if (options_.format == FileFormat::Csv &&
        is_same(entry.path(), fs::path(options_.output_folder.value_or("")) / "outputs.csv"))
      return;
    if (entry.is_regular_file(broken_link) || !entry.exists(broken_link))
      return files_.push_back(entry.path());
    if (!entry.is_directory(broken_link) || is_same(entry.path(), options_.output_folder.value_or("")))
      return;
    if (options_.recursive) {
      visit(entry.path());
    } else {
      ++passed_over_;
    }
  }

  const Options& options_;
  std::vector<fs::path> files_;
  std::set<fs::path> visited_;
  std::int64_t passed_over_ = 0;
};

fs::path plain(const fs::path& path) { return absolute(path).lexically_normal(); }

fs::path common_folder(const fs::path& first, const fs::path& second) {
  fs::path common;
  const auto end = std::ranges::mismatch(first, second).in1;
  for (auto part = first.begin(); part != end; ++part) common /= *part;
  return common;
}

// Such a file goes into every run: it is named after an input that has an initializer, or its members are.
bool is_for_optional_inputs(const std::string& path, const Model& model, const Options& options) {
  const NameIndex optional(model.optional_inputs());
  if (optional.names().empty()) return false;
  if (find_namesake(path, NameMatcher(optional.names()))) return true;
  const std::string extension = lower_case(fs::path(path).extension().string());
  if (extension != ".npz" && extension != ".json") return false;
  const NameIndex required(model.inputs());
  try {
    return std::ranges::all_of(open_input_file(path, options), [&](const InputData& member) {
      return member.name && !member.name->starts_with("arr_") && !required.find(*member.name);
    });
  } catch (const Error&) {
    return false;  // It is reported in its turn.
  }
}

// The places of the arguments that stand for the files.
std::vector<std::size_t> find_varying(const Model& model, const Options& options, const NameIndex& index) {
  std::vector<std::size_t> folders;
  std::vector<std::size_t> nameless;
  std::set<std::size_t> named_inputs;
  const std::size_t required = model.inputs().size();
  for (std::size_t i = 0; i < options.inputs.size(); ++i) {
    const std::optional<NamedArgument> named = index.split(options.inputs[i]);
    if (is_folder(named ? named->source : options.inputs[i])) folders.push_back(i);
    if (!named) nameless.push_back(i);
    if (named && named->index < required) named_inputs.insert(named->index);
  }
  const auto is_no_file = [&](std::size_t i) { return is_literal(options.inputs[i]); };
  if (required == named_inputs.size() + 1 && nameless.size() > 1 &&
      std::ranges::none_of(nameless, is_no_file)) {
    std::erase_if(nameless,
                  [&](std::size_t i) { return is_for_optional_inputs(options.inputs[i], model, options); });
    if (nameless.size() > 1 && std::ranges::includes(nameless, folders)) return nameless;
  }
  if (folders.size() > 1)
    invalid_input("only one input can be a folder; to vary several, save each run's inputs as one .npz file");
  return folders;
}

}  // namespace

std::vector<std::string> ManyFiles::arguments_for(const ListedFile& file) const {
  std::vector<std::string> arguments = shared;
  arguments.insert(arguments.begin() + static_cast<std::ptrdiff_t>(place), file.prefix + file.path.string());
  return arguments;
}

std::optional<ManyFiles> find_many_files(const Model& model, const Options& options) {
  const NameIndex index(all_inputs(model));
  const std::vector<std::size_t> varying = find_varying(model, options, index);
  if (varying.empty()) return std::nullopt;
  ManyFiles many{.place = varying.front()};
  std::optional<fs::path> root;
  for (std::size_t i = 0; i < options.inputs.size(); ++i) {
    if (!std::ranges::binary_search(varying, i)) {
      many.shared.push_back(options.inputs[i]);
      continue;
    }
    const std::optional<NamedArgument> named = index.split(options.inputs[i]);
    const fs::path source = named ? named->source : options.inputs[i];
    const fs::path folder = is_folder(source) ? plain(source) : plain(source).parent_path();
    root = common_folder(root.value_or(folder), folder);
    for (fs::path& path : is_folder(source) ? FolderWalk(options).list(source) : std::vector{source})
      many.files.push_back(
          {.path = std::move(path), .prefix = named ? index.names()[named->index] + '=' : ""});
  }
  for (ListedFile& file : many.files)
    file.relative_path = plain(file.path).lexically_relative(root.value_or(""));
  return many;
}

}  // namespace sardonyx::tools
