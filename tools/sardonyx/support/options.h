// What the user asked for, as plain data. Each command reads the fields that it offers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/program.h"
#include "sardonyx/shape_report.h"
#include "tools/sardonyx/support/input_options.h"

namespace sardonyx::tools {

enum class FileFormat { Npy, Npz, Pb, Json, Csv };

struct Options {
  std::string model;
  bool json = false;
  /// From `--shape` and `--dim`.
  ShapeQuery sizes;

  // Every command that runs a model.
  CompileOptions compile;
  std::size_t max_memory = 0;

  // `run`, `explain`, `compare` and `bench`.
  /// Each is "FILE", "NAME=FILE" or "NAME=LITERAL".
  std::vector<std::string> inputs;
  /// Of tables, JSON and labels.
  std::string encoding = "UTF-8";
  TableOptions table;
  ImageOptions image;
  bool random = false;
  std::uint64_t seed = 0;

  // `run`.
  std::optional<std::string> output_folder;
  FileFormat format = FileFormat::Npy;
  std::optional<int> top;
  std::optional<std::string> labels;
  bool recursive = false;
  int files_in_batch = 1;

  // Debugging.
  /// Values to compute in place of the model's outputs.
  std::vector<std::string> fetched;
  std::optional<double> timeout_seconds;
  bool check_finite = false;
  std::optional<std::string> graph_file;
  std::optional<double> tolerance;
  std::vector<std::string> expected;
  std::optional<std::string> case_folder;
  /// The model that `model` is another form of, or the other way round.
  std::optional<std::string> other_model;
  std::optional<std::string> chart_file;

  // `inspect`.
  std::optional<std::string> save;

  // `bench`.
  std::optional<int> runs;
  int warm_up_runs = 2;
  std::optional<std::string> stream;
  std::optional<int> decoded_tokens;
  bool profile = false;
  std::optional<std::string> trace;

  // `conformance`.
  std::vector<std::string> folders;
  std::string filter;
  std::optional<std::string> exceptions;
  std::optional<std::string> junit;
  bool freeze = false;
  bool verbose = false;
};

/// Adds the argument of `--shape`, such as "image=1,3,h,w". "?" is an unknown size, and "x=" is a scalar.
void add_shape(const std::string& argument, ShapeQuery& sizes);
/// Adds the argument of `--dim`, such as "batch=8".
void add_dim(const std::string& argument, ShapeQuery& sizes);

Backend parse_backend(const std::string& argument);
Precision parse_precision(const std::string& argument);
FileFormat parse_format(const std::string& argument);
/// "4096", "512M", "1.5GB" or "2GiB". Every unit is a power of 1024.
std::size_t parse_memory_size(const std::string& argument);
/// In seconds, and more than 0.
double parse_timeout(const std::string& argument);
double parse_tolerance(const std::string& argument);

}  // namespace sardonyx::tools
