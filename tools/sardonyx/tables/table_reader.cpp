#include "tools/sardonyx/tables/table_reader.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "core/elements.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads/parallel.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/tables/fitting.h"

namespace sardonyx::tools {
namespace {

constexpr int64_t kCellsInBatch = 1 << 17;
constexpr int64_t kMostRowsInBatch = 4096;

std::size_t bytes_held_by(const TableRows& rows) {
  std::size_t bytes = (rows.heads.empty_rows.size() + rows.heads.blank_lines.size()) * sizeof(int64_t);
  const auto add_strings = [&](std::span<const std::string> strings) {
    for (const std::string& string : strings) bytes += sizeof(std::string) + string.size();
  };
  add_strings(rows.heads.kept_cells);
  for (const Tensor& cells : rows.cells) {
    if (cells.type() == ElementType::String) add_strings(cells.data<std::string>());
    bytes += cells.bytes().size();
  }
  return bytes;
}

// Frees each batch as it is copied, so that the table is never held twice.
TableRows join(std::deque<TableRows> batches) {
  if (batches.size() == 1) return std::move(batches.front());
  TableRows all;
  std::vector<int64_t> first_rows;
  for (TableRows& batch : batches) {
    first_rows.push_back(all.heads.count);
    std::ranges::move(std::exchange(batch.heads.kept_cells, {}), std::back_inserter(all.heads.kept_cells));
    for (const int64_t row : batch.heads.empty_rows) all.heads.empty_rows.push_back(all.heads.count + row);
    for (const int64_t row : batch.heads.blank_lines) all.heads.blank_lines.push_back(all.heads.count + row);
    all.heads.count += batch.heads.count;
  }
  for (const Tensor& cells : batches.front().cells)
    all.cells.push_back(uninitialized_tensor(cells.type(), {all.heads.count, cells.shape().back()}));
  parallel_for(std::ssize(batches), /*grain=*/1, [&](int64_t begin, int64_t end) {
    for (int64_t batch = begin; batch < end; ++batch) {
      const std::vector<Tensor> cells = std::move(batches[batch].cells);
      for (std::size_t i = 0; i < cells.size(); ++i)
        copy_elements(cells[i], 0, all.cells[i], first_rows[batch] * cells[i].shape().back(),
                      cells[i].size());
    }
  });
  return all;
}

}  // namespace

TableReader::TableReader(TableText text, std::vector<TableInput> inputs, const std::vector<std::string>& kept)
    : text_(std::move(text)),
      inputs_(std::move(inputs)),
      choice_(choose_columns(text_, inputs_, kept)),
      numbers_(text_.options().decimal_mark, choice_.layout.dialect.separator) {
  for (const CsvRow& row : text_.sample(choice_.layout.dialect)) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].info.type.element == ElementType::String) continue;
      for (const std::size_t column : choice_.of_inputs[i]) {
        if (column < row.cells.size()) numbers_.learn_from(row.cells[column]);
      }
    }
  }
}

std::vector<std::string> TableReader::kept_names() const {
  std::vector<std::string> names;
  for (const std::size_t column : choice_.kept) names.push_back(choice_.layout.header[column]);
  return names;
}

int64_t TableReader::rows_in_batch() const {
  int64_t width = 1;
  for (const Columns& columns : choice_.of_inputs) width += std::ssize(columns);
  return std::clamp<int64_t>(kCellsInBatch / width, 1, kMostRowsInBatch);
}

TableRows TableReader::read(int64_t most_rows) {
  std::string storage;
  return parse_rows(text_.take(choice_.layout.dialect, most_rows, storage), choice_, inputs_, numbers_);
}

TableRows TableReader::read_all() {
  std::deque<TableRows> batches;
  batches.push_back(read(rows_in_batch()));
  if (!is_at_end()) read_rest_in_parallel(batches);
  return join(std::move(batches));
}

// The threads take turns to decode a batch, and parse it while the others do.
void TableReader::read_rest_in_parallel(std::deque<TableRows>& batches) {
  std::mutex mutex;
  std::atomic<std::size_t> bytes = 0;
  // By batch, so that the first in the file is the one to be reported.
  std::map<std::size_t, std::exception_ptr> faults;
  parallel_tasks(worker_count(), [&](int) {
    std::string storage;
    for (std::unique_lock lock(mutex); faults.empty() && !is_at_end();) {
      const std::size_t index = batches.size();
      TableRows& rows = batches.emplace_back();
      std::exception_ptr fault;
      try {
        const Excerpt excerpt = text_.take(choice_.layout.dialect, rows_in_batch(), storage);
        NumberReader copy = numbers_;
        if (numbers_.has_nothing_to_learn_from(excerpt.text)) lock.unlock();
        rows = parse_rows(excerpt, choice_, inputs_, lock ? numbers_ : copy);
        require_memory_for_content(bytes += bytes_held_by(rows), /*copies=*/2);
      } catch (...) {
        fault = std::current_exception();
      }
      if (!lock) lock.lock();
      if (fault) faults[index] = fault;
    }
  });
  if (!faults.empty()) std::rethrow_exception(faults.begin()->second);
}

Shape TableReader::shape_for(std::size_t input, int64_t rows) const {
  const ValueInfo& info = inputs_[input].info;
  const int64_t columns = std::ssize(choice_.of_inputs[input]);
  const bool has_names = !choice_.layout.header.empty();
  if (has_names && columns > row_width(info).value_or(columns) &&
      fitting_shapes({rows, columns}, info).empty()) {
    invalid_input("it has {}, and input {:?} takes {}; choose among them with --columns",
                  counted(columns, "column"), info.name, to_string(*info.shape));
  }
  const Shape shape = fit_shape({rows, columns}, info);
  // A bare list of numbers may fill any shape, but a column with a name or a place is one feature.
  const bool takes_rows = shape.size() == 2 && !info.shape.value_or(std::vector<Dimension>(1)).front().size;
  if (!takes_rows || shape.front() == rows || !(has_names || choice_.has_empty_margin)) return shape;
  invalid_input("it holds {} of {}{}, and input {:?} takes {}", counted(rows, "row"),
                counted(columns, "value"),
                choice_.has_empty_margin ? " beside an empty column that no header names" : "", info.name,
                to_string(*info.shape));
}

std::optional<Shape> TableReader::row_shape_for(std::size_t input, int64_t rows) const {
  const std::set<Shape> ways =
      fitting_shapes({rows, std::ssize(choice_.of_inputs[input])}, inputs_[input].info);
  if (ways.size() != 1 || ways.begin()->empty() || ways.begin()->front() != rows) return std::nullopt;
  Shape shape = *ways.begin();
  shape.front() = 1;
  return shape;
}

}  // namespace sardonyx::tools
