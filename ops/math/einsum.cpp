#include "ops/math/einsum.h"

#include <algorithm>
#include <map>

#include "ops/families.h"

namespace sardonyx::ops {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

EinsumTerm parse_term(std::string_view text) {
  EinsumTerm term{.letters = std::string(text)};
  if (const std::size_t dots = text.find("..."); dots != std::string_view::npos) {
    term.letters.erase(dots, 3);
    term.ellipsis = static_cast<int>(dots);
  }
  if (!std::ranges::all_of(term.letters, is_letter)) {
    invalid_model("the equation's term \"{}\" must be letters and at most one ellipsis", text);
  }
  return term;
}

std::vector<EinsumTerm> parse_terms(std::string_view text) {
  std::vector<EinsumTerm> terms;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(',', begin), text.size());
    terms.push_back(parse_term(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return terms;
}

/// The ellipsis, then the letters that occur once, in order.
EinsumTerm implicit_output(const std::map<char, int>& occurrences) {
  EinsumTerm output{.ellipsis = 0};
  for (const auto& [letter, count] : occurrences) {
    if (count == 1) output.letters += letter;
  }
  return output;
}

Einsum parse_einsum(NodeParser& node) {
  auto equation = node.require<std::string>("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  Einsum op{.inputs = parse_terms(equation.substr(0, arrow))};
  if (std::ssize(op.inputs) != node.input_count()) {
    invalid_model("the equation has {} operands, but the node has {}", op.inputs.size(), node.input_count());
  }
  std::map<char, int> occurrences;
  for (const EinsumTerm& term : op.inputs) {
    for (const char letter : term.letters) ++occurrences[letter];
  }
  op.output =
      arrow == std::string::npos ? implicit_output(occurrences) : parse_term(equation.substr(arrow + 2));
  for (const char letter : op.output.letters) {
    if (!occurrences.contains(letter)) invalid_model("the output's label '{}' is in no operand", letter);
    if (std::ranges::count(op.output.letters, letter) > 1)
      invalid_model("the output repeats label '{}'", letter);
  }
  if (std::ranges::none_of(op.inputs, [](const EinsumTerm& term) { return term.ellipsis.has_value(); })) {
    op.output.ellipsis.reset();
  }
  return op;
}

/// For each label, its size in each operand that has it. Absent until every operand's rank is known.
std::optional<std::map<int, std::vector<Dims>>> sizes_by_label(const Einsum& op, ShapeContext& node) {
  std::map<int, std::vector<Dims>> sizes;
  for (int i = 0; i < node.input_count(); ++i) {
    const std::optional<Dims> shape = node.input(i).shape();
    if (!shape) return std::nullopt;
    const Labels labels = op.inputs[i].labels_for_rank(static_cast<int>(shape->size()));
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const std::size_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
      node.unify((*shape)[axis], (*shape)[first], "the axes of a diagonal must be of one size");
      if (first == axis) sizes[labels[axis]].push_back({(*shape)[axis]});
    }
  }
  return sizes;
}

void unify_rank(Port port, const EinsumTerm& term) {
  if (!term.ellipsis) port.with_rank(std::ssize(term.letters));
}

void infer_einsum(const Einsum& op, ShapeContext& node) {
  const Port output = node.output(0);
  for (int i = 0; i < node.input_count(); ++i) {
    output.unify_type(node.input(i));
    unify_rank(node.input(i), op.inputs[i]);
  }
  output.require_type(kNumbers);
  unify_rank(output, op.output);
  const auto sizes = sizes_by_label(op, node);
  if (!sizes) return;

  const int ellipsis_rank = sizes->empty() ? 0 : std::max(-sizes->begin()->first, 0);
  const Labels labels = op.output.labels(ellipsis_rank);
  const Dims y = output.with_rank(std::ssize(labels));
  for (const auto& [label, operands] : *sizes) {
    Dim size = 1;
    for (const Dims& operand : operands) size = broadcast(size, operand.front());
    const auto kept = std::ranges::find(labels, label);
    node.unify_broadcast({kept != labels.end() ? y[kept - labels.begin()] : size}, operands);
  }
}

}  // namespace

Labels EinsumTerm::labels(int ellipsis_rank) const {
  Labels result(letters.begin(), letters.end());
  for (int i = 1; ellipsis && i <= ellipsis_rank; ++i) result.insert(result.begin() + *ellipsis, -i);
  return result;
}

Labels EinsumTerm::labels_for_rank(int rank) const {
  Labels result = labels(rank - static_cast<int>(letters.size()));
  if (std::ssize(result) != rank)
    invalid_input("the labels \"{}\" do not suit a tensor of rank {}", letters, rank);
  return result;
}

Family einsum_operators() {
  return {{"Einsum", {12, 28}, inputs(1, kVariadic), outputs(1), parse_einsum, infer_einsum}};
}

}  // namespace sardonyx::ops
