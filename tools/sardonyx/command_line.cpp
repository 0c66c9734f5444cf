// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include "core/error.h"
#include "tools/sardonyx/commands.h"
#include "tools/sardonyx/formats/csv.h"
#include "tools/sardonyx/support/console.h"
#include "tools/sardonyx/support/suggestion.h"
#include "tools/sardonyx/support/text.h"
#include "tools/sardonyx/version.h"

namespace sardonyx::tools {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxInt = std::numeric_limits<int>::max();
constexpr int kMaxRuns = 100'000'000;
constexpr std::size_t kHelpIndent = 31;

// An option with one argument, which may be repeated.
CLI::Option* add_option(CLI::App& app, const std::string& names, const std::string& argument,
                        const std::string& description, const std::function<void(const std::string&)>& take) {
  return app.add_option_function<std::string>(names, take, description)
      ->type_name(argument)
      ->trigger_on_parse();
}

CLI::Option* add_text(CLI::App& app, const std::string& names, const std::string& argument,
                      const std::string& description, std::optional<std::string>& target) {
  return add_option(app, names, argument, description, [&target](const std::string& text) { target = text; });
}

template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, const std::string& description, int least,
                       int most, Target& target) {
  return add_option(app, name, "N", description, [=, &target](const std::string& text) {
    const std::optional<std::int64_t> count = parse_size(text);
    if (!count || *count < least || *count > most) {
      invalid_input("{} takes a whole number from {} to {}, but got \"{}\"", name, least, most, text);
    }
    target = static_cast<int>(*count);
  });
}

void add_model(CLI::App& app, Options& options) {
  app.add_option("MODEL", options.model, "An ONNX model: binary, text or JSON")->required()->type_name("");
}

void add_size_options(CLI::App& app, Options& options) {
  add_option(app, "--shape", "NAME=1,3,h,w", "Set a shape; may be repeated",
             [&](const std::string& text) { add_shape(text, options.sizes); });
  add_option(app, "--dim", "SYMBOL=N", "Set a named size; may be repeated",
             [&](const std::string& text) { add_dim(text, options.sizes); });
}

void add_execution_options(CLI::App& app, Options& options) {
  add_option(app, "--backend", "NAME", "auto (default), reference or onednn",
             [&](const std::string& text) { options.compile.backend = parse_backend(text); });
  add_count(app, "--threads", "Threads for a run; 0 (default) is one per CPU", 0, kMaxThreads,
            options.compile.threads);
  add_option(app, "--precision", "NAME", "full (default), or fast: products may round to bfloat16 or int8",
             [&](const std::string& text) { options.compile.precision = parse_precision(text); });
  add_option(app, "--max-memory", "SIZE", "Limit a run's tensors, as in 512M or 2G",
             [&](const std::string& text) { options.max_memory = parse_memory_size(text); });
}

CLI::Option* add_names(CLI::App& app, const std::string& option, const std::string& description,
                       std::vector<std::string>& names) {
  return add_option(app, option, "A,B,C", description, [option, &names](const std::string& text) {
    for (const std::string& name : split_cells(text)) {
      if (name.empty()) invalid_input("{} takes names with commas between them, but got {:?}", option, text);
      names.push_back(name);
    }
  });
}

void add_text_options(CLI::App& app, Options& options) {
  TableOptions& table = options.table;
  for (CLI::Option* option :
       {add_names(app, "--columns", "The columns for an input, in this order", table.columns),
        add_option(app, "--encoding", "NAME", "Of text files, as in cp1252 (default UTF-8)",
                   [&](const std::string& text) { options.encoding = parse_encoding(text); }),
        add_option(app, "--separator", "CHAR", "Between cells, as in ';', tab, space or none",
                   [&](const std::string& text) { table.separator = parse_separator(text); }),
        add_option(app, "--decimal", "CHAR", "The decimal mark, a point or a comma",
                   [&](const std::string& text) { table.decimal_mark = parse_decimal_mark(text); }),
        add_count(app, "--skip-rows", "Lines of title and header", 0, kMaxInt, table.skipped_rows)}) {
    option->group("TABLES AND TEXT");
  }
}

void add_image_options(CLI::App& app, ImageOptions& image) {
  for (CLI::Option* option :
       {add_option(app, "--scale", "X", "Multiply samples by this (for floats, 1/255)",
                   [&](const std::string& text) { image.scale = parse_factor(text); }),
        add_option(app, "--mean", "X[,X,X]", "Then subtract this",
                   [&](const std::string& text) { image.mean = parse_factors(text); }),
        add_option(app, "--std", "X[,X,X]", "Then divide by this",
                   [&](const std::string& text) { image.deviation = parse_factors(text); }),
        add_option(app, "--crop", "SHARE", "Keep the centre, as in 0.875 or 1; do not stretch",
                   [&](const std::string& text) { image.crop = parse_factor(text); }),
        app.add_flag("--bicubic", image.bicubic, "Resize with this filter, not the bilinear one"),
        app.add_flag("--bgr", image.bgr, "Order the channels blue, green, red")}) {
    option->group("IMAGES");
  }
}

void add_model_and_inputs(CLI::App& app, Options& options) {
  add_model(app, options);
  app.add_option("INPUT", options.inputs,
                 "FILE, NAME=FILE or NAME=[1,2,3]. A file is .npy, .npz, .pb, JSON, CSV or an image")
      ->type_name("");
  add_text_options(app, options);
  add_image_options(app, options.image);
  app.add_flag("--random", options.random, "Make up the inputs that are not given");
  add_count(app, "--seed", "For random inputs (default 0)", 0, kMaxInt, options.seed);
  add_size_options(app, options);
  add_execution_options(app, options);
}

void add_output_and_timeout(CLI::App& app, Options& options) {
  add_option(app, "--output", "NAME", "Compute this value, not the model's outputs; may be repeated",
             [&](const std::string& name) { options.fetched.push_back(name); });
  add_option(app, "--timeout", "SECONDS", "Stop with an error after this long",
             [&](const std::string& text) { options.timeout_seconds = parse_timeout(text); });
}

void add_run_options(CLI::App& app, Options& options) {
  add_model_and_inputs(app, options);
  add_text(app, "-o,--output-dir", "DIR", "Write output_0, output_1, ... to this folder",
           options.output_folder);
  add_option(app, "--format", "FORMAT", "npy (default), npz, json, csv, or pb for any type",
             [&](const std::string& text) { options.format = parse_format(text); })
      ->needs("-o");
  add_names(app, "--keep", "Columns to copy into the CSV, such as an id", options.table.kept)
      ->needs("--format");
  app.add_flag("--recursive", options.recursive, "Take the files in a folder's subfolders too");
  add_count(app, "--batch", "Files in one run (default 1)", 1, kMaxInt, options.files_in_batch);
  add_count(app, "--top", "Show only the N highest scores", 1, kMaxInt, options.top);
  add_text(app, "--labels", "FILE", "Class names: lines, a JSON list or a config.json", options.labels);
  app.add_flag("--check-finite", options.check_finite, "Name the first node to give NaN or infinity");
  add_output_and_timeout(app, options);
  app.get_option("--seed")->needs("--random");
}

void add_explain_options(CLI::App& app, Options& options) {
  add_model_and_inputs(app, options);
  add_text(app, "--graph", "FILE", "Draw the steps, as .dot or (by Graphviz) .svg", options.graph_file);
  add_output_and_timeout(app, options);
}

void add_compare_options(CLI::App& app, Options& options) {
  add_model_and_inputs(app, options);
  add_option(app, "--expect", "[NAME=]FILE",
             "Another runtime's outputs, or a folder of them; may be repeated",
             [&](const std::string& text) { options.expected.push_back(text); });
  add_option(app, "--tolerance", "X",
             "The error allowed, as a share of a tensor's largest value (default 1e-4)",
             [&](const std::string& text) { options.tolerance = parse_tolerance(text); });
  add_text(app, "--save-case", "DIR", "Write the step that differs as a test case", options.case_folder);
  add_text(app, "--against", "OTHER", "Find where the model loses accuracy beside another form of it",
           options.other_model)
      ->excludes("--expect", "--tolerance", "--save-case");
  add_text(app, "--chart", "FILE.svg", "Draw each value's signal-to-noise ratio", options.chart_file)
      ->needs("--against");
  add_output_and_timeout(app, options);
}

void add_inspect_options(CLI::App& app, Options& options) {
  add_model(app, options);
  add_size_options(app, options);
  add_text(app, "--save", "FILE", "Write the model with its shapes filled in", options.save);
}

void add_bench_options(CLI::App& app, Options& options) {
  add_model_and_inputs(app, options);
  add_count(app, "--runs", "Timed runs (default: about two seconds' worth)", 1, kMaxRuns, options.runs);
  add_count(app, "--warmup", "Untimed runs after the first (default 2)", 0, kMaxRuns, options.warm_up_runs);
  app.add_flag("--profile", options.profile, "Also time each step and each kernel");
  add_text(app, "--trace", "FILE", "Write one run's steps for Perfetto", options.trace);
  add_text(app, "--stream", "DIR", "Time one pass over the sets of inputs in DIR", options.stream)
      ->excludes("INPUT", "--runs", "--profile", "--trace");
  add_count(app, "--decode", "Time a prompt and N greedy tokens after it", 1, kMaxRuns,
            options.decoded_tokens)
      ->excludes("--stream", "--runs", "--warmup", "--profile", "--trace");
}

void add_conformance_options(CLI::App& app, Options& options) {
  app.add_option("DIR", options.folders, "A case, or a folder with cases at any depth")
      ->required()
      ->type_name("");
  app.add_option("--filter", options.filter, "Only cases whose name contains a match")->type_name("REGEX");
  add_text(app, "--exceptions", "FILE", "Rules for cases that a right answer fails", options.exceptions);
  app.add_flag("--freeze", options.freeze, "Make all inputs but the first initializers");
  add_text(app, "--junit", "FILE", "Also write a JUnit XML report", options.junit);
  app.add_flag("-v,--verbose", options.verbose, "Name each case before it runs");
  add_execution_options(app, options);
}

struct Command {
  const char* name;
  const char* description;
  void (*add_options)(CLI::App&, Options&);
  ExitStatus (*run)(const Options&);
  std::vector<const char*> examples;
};

std::vector<Command> commands() {
  return {
      {"run",
       "Run a model, and show or save its outputs",
       add_run_options,
       run_command,
       {"model.onnx image.npy", "bert.onnx input_ids=ids.npy attention_mask=mask.npy -o out",
        "bert.onnx inputs.npz -o out --format npz",
        "pipeline.onnx customers.csv -o out --format csv --keep id",
        "forest.onnx table.csv --columns age,income --json", "model.onnxtxt 'x=[1,2,3]' n=5",
        R"(resnet.onnx cat.jpg --crop 0.875 --top 5 --labels labels.txt \
      --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225)",
        "resnet.onnx *.jpg --shape image=1,3,224,224 --top 1",
        "resnet.onnx photos --recursive --top 1 -o out --format csv",
        "bert.onnx --random --dim batch=2 --dim seq=128",
        "model.onnx image.npy --output /layer1/Relu_output_0",
        "model.onnx image.npy --check-finite --timeout 30"}},
      {"inspect",
       "Show a model's contents and shapes, without running it",
       add_inspect_options,
       inspect_command,
       {"bert.onnx --dim seq=128", "unet.onnx --shape image=1,3,h,w --save shaped.onnx"}},
      {"explain",
       "Show which kernel runs each node, and why",
       add_explain_options,
       explain_command,
       {"model.onnx --dim batch=8", "model.onnx --graph model.svg"}},
      {"compare",
       "Find a step that gives a wrong result, or a layer that loses accuracy",
       add_compare_options,
       compare_command,
       {"model.onnx image.npy --save-case bug", "model.onnx image.npy --expect logits.npy",
        "model.onnx image.npy --output pooled --expect pooled.npy",
        "int8.onnx image.npy --against float.onnx --chart snr.svg"}},
      {"bench",
       "Time a model",
       add_bench_options,
       bench_command,
       {"model.onnx --threads 2 --runs 50", "model.onnx --shape image=1,3,224,224 --profile",
        "model.onnx --trace trace.json", "bert.onnx --stream requests", "llm.onnx prompt.npy --decode 64"}},
      {"conformance",
       "Run cases in ONNX's test-data layout",
       add_conformance_options,
       conformance_command,
       {"suite --exceptions exceptions.json", "suite/node --filter '^test_conv' --freeze"}},
      {"operators",
       "List the supported operators and their versions",
       [](CLI::App&, Options&) {},
       operators_command,
       {"--json"}},
  };
}

std::string example(const Command& command, const char* arguments) {
  return fmt::format("\n  sardonyx {} {}", command.name, arguments);
}

// For the first argument that was not understood, the nearest command or option.
std::string suggest_argument(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
  if (unknown.empty()) return {};
  const CLI::App& chosen = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  std::vector<std::string> names;
  for (const CLI::App* command : chosen.get_subcommands({})) names.push_back(command->get_name());
  for (const CLI::Option* option : chosen.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const std::string typed = unknown.front().substr(0, unknown.front().find('='));
  const std::string suggestion = did_you_mean(typed, names);
  return suggestion.empty() ? "" : fmt::format("{:?} is not known{}", typed, suggestion);
}

// CLI11 takes an argument in brackets for a list of its own, and splits it. A final space prevents that.
std::string shield(const std::string& argument) {
  return argument.starts_with('[') ? argument + ' ' : argument;
}

std::string unshield(std::string argument) {
  if (argument.starts_with('[') && argument.ends_with(' ')) argument.pop_back();
  return argument;
}

}  // namespace

ExitStatus run_command_line(int argc, const char* const* argv) {
  CLI::App app("Sardonyx runs, inspects, debugs and times ONNX models.", "sardonyx");
  app.set_version_flag("--version", describe_build, "Print the version and what this build has");
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(kHelpIndent);
  app.get_formatter()->right_column_width(kLineWidth - kHelpIndent);

  Options options;
  const std::vector<Command> table = commands();
  std::string overview = "EXAMPLES:";
  for (const Command& command : table) {
    CLI::App& parser = *app.add_subcommand(command.name, command.description);
    command.add_options(parser, options);
    parser.add_flag("--json", options.json, "Print JSON");
    for (CLI::Option* option : parser.get_options()) option->transform(unshield);
    std::string examples = "EXAMPLES:";
    for (const char* arguments : command.examples) examples += example(command, arguments);
    parser.footer(examples);
    overview += example(command, command.examples.front());
  }
  app.footer(overview + "\n\nExit status: 0 for success, 1 when a check found a difference, 2 for an error.");

  std::vector<std::string> last_to_first;
  for (int i = argc - 1; i > 0; --i) last_to_first.push_back(shield(argv[i]));
  try {
    app.parse(last_to_first);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_line(trim(text.view(), "\n"));
    return ExitStatus::Success;
  } catch (const CLI::ParseError& error) {
    if (const std::string suggestion = suggest_argument(app); !suggestion.empty())
      invalid_input("{}", suggestion);
    invalid_input("{} (see --help)", error.what());
  }
  for (const Command& command : table) {
    if (app.got_subcommand(command.name)) return command.run(options);
  }
  throw Error(ErrorKind::InvalidInput, fmt::format("no command was given\n\n{}", trim(app.help(), "\n")));
}

}  // namespace sardonyx::tools
