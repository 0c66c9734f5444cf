#include "tools/sardonyx/running/many_runs.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/printable.h"
#include "tools/sardonyx/running/row_independence.h"
#include "tools/sardonyx/running/stacking.h"

namespace sardonyx::tools {
namespace {

/// Of the inputs that a file feeds, with 1 for the first axis.
using RowShapes = std::map<std::string, Shape>;

struct Job {
  const ListedFile* file;
  /// Absent if the file could not be read.
  std::optional<RunInputs> inputs;
  /// Empty if the file must be run alone.
  RowShapes row_shapes;
  std::int64_t rows = 0;
};

class FileRuns {
 public:
  FileRuns(const Options& options, Runner& runner, Reporter& reporter)
      : options_(options), runner_(runner), reporter_(reporter) {
    options_.inputs.clear();
  }

  std::int64_t run_all(const ManyFiles& many) {
    const std::size_t total = many.files.size();
    for (std::size_t done = 0; done < total; ++done) {
      const ListedFile& file = many.files[done];
      show_progress(fmt::format("{} {}/{} {}",
                                progress_bar(static_cast<double>(done) / static_cast<double>(total)), done,
                                total, file.path.filename().string()));
      Job job{&file};
      options_.inputs = many.arguments_for(file);
      attempt(file, [&] { read(job); });
      enqueue(std::move(job));
    }
    run_waiting();
    show_progress("");
    return failures_;
  }

 private:
  // Says what is wrong with the file, if that is its own fault.
  template <class Action>
  bool attempt(const ListedFile& file, const Action& action, bool is_writing = false) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled || (is_writing && error.kind() == ErrorKind::Io)) throw;
      const std::string_view message = error.what();
      const std::string path = printable(file.path.string());
      print_error(message.starts_with(path) ? message : fmt::format("{}: {}", path, message));
      ++failures_;
      return false;
    }
  }

  void read(Job& job) {
    OpenInputs open = runner_.open(options_);
    const std::vector<NamedValue>& values = job.inputs.emplace(open.read_all()).values;
    if (options_.files_in_batch == 1 || options_.check_finite || options_.random) return;
    std::set<std::string_view> fed;
    for (const Binding& binding : open.bindings()) {
      if (binding.data.path == job.file->path) fed.insert(binding.input.name);
    }
    RowShapes shapes;
    std::vector<NamedValue> shared;
    for (const auto& [name, value] : values) {
      if (!fed.contains(name)) {
        shared.push_back({name, value});
        continue;
      }
      if (!value.is_tensor() || value.shape().empty()) return;
      Shape& shape = shapes[name] = value.shape();
      if (std::exchange(job.rows, shape.front()) != shape.front() && shapes.size() > 1) return;
      shape.front() = 1;
    }
    if (are_independent(shapes, shared)) job.row_shapes = std::move(shapes);
  }

  bool are_independent(const RowShapes& shapes, const std::vector<NamedValue>& shared) {
    if (const auto known = proofs_.find(shapes); known != proofs_.end()) return known->second;
    const std::optional<std::string> obstacle = find_row_dependence(runner_.model(), shapes, shared);
    if (obstacle && !std::exchange(has_explained_, true))
      print_diagnostic("note", fmt::format("the files are run one by one, since {}", *obstacle));
    return proofs_[shapes] = !obstacle;
  }

  // A file that could not be read waits too, so that its row keeps its place.
  void enqueue(Job job) {
    if (job.inputs && job.row_shapes != waiting_shapes_) run_waiting();
    if (job.inputs) waiting_shapes_ = job.row_shapes;
    waiting_.push_back(std::move(job));
    if (waiting_shapes_.empty() || std::ssize(waiting_) >= options_.files_in_batch) run_waiting();
  }

  void run_waiting() {
    const std::vector<Job> jobs = std::exchange(waiting_, {});
    const std::optional<Outputs> together = run_together(jobs);
    std::int64_t row = 0;
    for (const Job& job : jobs) {
      RunResult result;
      const auto run = [&] {
        result = together ? RunResult{slice_rows(*together, row, job.rows)} : runner_.run(job.inputs->values);
        row += job.rows;
      };
      const auto report = [&] { reporter_.add(runner_.model(), result, *job.inputs, *job.file); };
      if (!job.inputs || !attempt(*job.file, run) || !attempt(*job.file, report, /*is_writing=*/true))
        reporter_.add_gap(*job.file);
    }
  }

  // Empty if the batch fails, so that each file is tried alone.
  std::optional<Outputs> run_together(const std::vector<Job>& jobs) {
    std::vector<NamedValue> batch;
    std::map<std::string, std::vector<Tensor>> parts;
    for (const Job& job : jobs) {
      if (!job.inputs) continue;
      batch = job.inputs->values;
      for (const auto& [name, value] : batch) {
        if (job.row_shapes.contains(name)) parts[name].push_back(value.tensor());
      }
    }
    if (parts.empty() || parts.begin()->second.size() < 2) return std::nullopt;
    try {
      for (auto& [name, value] : batch) {
        if (parts.contains(name)) value = stack(parts[name]);
      }
      return runner_.run(batch).outputs;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      return std::nullopt;
    }
  }

  Options options_;
  Runner& runner_;
  Reporter& reporter_;
  std::vector<Job> waiting_;
  RowShapes waiting_shapes_;
  std::map<RowShapes, bool> proofs_;
  bool has_explained_ = false;
  std::int64_t failures_ = 0;
};

}  // namespace

std::int64_t run_each(const ManyFiles& many, const Options& options, Runner& runner, Reporter& reporter) {
  return FileRuns(options, runner, reporter).run_all(many);
}

}  // namespace sardonyx::tools
