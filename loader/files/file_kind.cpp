#include "loader/files/file_kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string_view>

namespace sardonyx::loader {
namespace {

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
  std::string_view advice;
};

constexpr std::string_view kExport = "export the model with torch.onnx.export";
constexpr std::string_view kConvert = "convert it to ONNX first";

constexpr Signature kSignatures[] = {
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint", "unpack it, or use torch.onnx.export"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint", kExport},
    {0, "\x80\x03", "a Python pickle", kConvert},
    {0, "\x80\x04", "a Python pickle", kConvert},
    {0, "\x80\x05", "a Python pickle", kConvert},
    {0, "GGUF", "a GGUF file", "export the original model to ONNX"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", kConvert},
    {0, "\x93NUMPY", "a NumPy array", "name the model first and its inputs after it"},
    {0, "\x1f\x8b", "a gzip archive", "unpack it first"},
    {0, "<?xml", "XML, such as an OpenVINO model or a server's error", "use the .onnx file"},
    {0, "\xFF\xFE", "text in UTF-16", "if it describes a model, save it as UTF-8"},
    {0, "\xFE\xFF", "text in UTF-16", "if it describes a model, save it as UTF-8"},
    {4, "TFL3", "a TensorFlow Lite model", kConvert},
    {4, "ORTM", "a model in ONNX Runtime's own format", "use the .onnx file that it was made from"},
    // The upper half of the header's length, and the header's first character.
    {4, {"\0\0\0\0{", 5}, "a safetensors file, which has weights but no graph", kExport},
};

bool is_text(std::string_view head) {
  return std::ranges::all_of(head,
                             [](unsigned char c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; });
}

bool is_html(std::string_view head) {
  // A string in JSON or in a table can hold a tag too, but not at the start.
  const std::size_t start = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (start == std::string_view::npos || head[start] != '<') return false;
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"<html", "<HTML", "<!DOCTYPE", "<!doctype"},
      [&](std::string_view tag) { return head.find(tag) != std::string_view::npos; });
}

constexpr std::size_t kHeadSize = 512;

}  // namespace

std::optional<std::string_view> describe_placeholder(Bytes bytes) {
  const std::string_view head(reinterpret_cast<const char*>(bytes.data()), std::min(bytes.size(), kHeadSize));
  if (head.starts_with("version https://git-lfs"))
    return R"(a Git LFS pointer: fetch the real file with "git lfs pull")";
  if (is_text(head) && is_html(head)) return "an HTML page: download the file itself";
  return std::nullopt;
}

bool is_plain_text(const Region& file) {
  const std::string head = file.text(kHeadSize);
  return is_text(head) && !describe_placeholder(std::as_bytes(std::span(head)));
}

std::string why_not_a_model(const Region& file) {
  const std::string head = file.text(kHeadSize);
  if (head.empty()) return "the file is empty";
  if (const auto placeholder = describe_placeholder(std::as_bytes(std::span(head))))
    return fmt::format("this is not an ONNX model but {}", *placeholder);
  for (const auto& [offset, magic, what, advice] : kSignatures) {
    if (offset < head.size() && head.substr(offset).starts_with(magic)) {
      return fmt::format("this is not an ONNX model but {}: {}", what, advice);
    }
  }
  if (is_text(head)) return "this is text, but not an ONNX model in text syntax, textproto or JSON";
  if (file.size() >= std::numeric_limits<int>::max()) {
    return "the file is over 2 GiB, the most that Protocol Buffers can hold: save the model with external "
           "data";
  }
  return fmt::format("the file is truncated, damaged or not an ONNX model ({} bytes)", file.size());
}

}  // namespace sardonyx::loader
