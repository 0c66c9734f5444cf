// .npy, .npz and its zip archive, and ONNX's own messages for values.
#include <stdexcept>

#include "conformance/suite/compare.h"
#include "loader/value_proto.h"
#include "tools/fuzz/harness.h"
#include "tools/sardonyx/formats/npy.h"
#include "tools/sardonyx/formats/zip.h"
#include "tools/sardonyx/tables/exact_conversion.h"

namespace sardonyx::fuzz {
namespace {

void require_same(const Value& read_back, const Value& written) {
  if (const auto difference = conformance::first_difference(read_back, written, {0, 0}))
    throw std::logic_error(*difference);
}

void try_npy(std::string_view bytes) {
  Tensor tensor;
  if (!attempt([&] { tensor = tools::parse_npy(bytes); })) return;
  attempt([&] { tools::convert_exactly(tensor, input_for(bytes).type.element); });
  std::string written;
  if (attempt([&] { written = tools::serialize_npy(tensor); }))
    require_same(tools::parse_npy(written), tensor);
}

void try_proto(std::string_view bytes, const ValueType& type) {
  NamedValue read;
  if (!attempt([&] { read = read_value_proto(as_file(bytes), type); })) return;
  require_same(read_value_proto(as_file(serialize_value_proto(read, type)), type).value, read.value);
}

}  // namespace

void try_input(std::string_view bytes) {
  if (bytes.starts_with(tools::kNpyMagic)) return try_npy(bytes);
  if (tools::is_zip(bytes)) {
    attempt([&] {
      for (const tools::ZipMember& member : tools::parse_zip(bytes)) try_npy(member.bytes);
    });
    return;
  }
  for (const ValueKind kind : {ValueKind::Tensor, ValueKind::Sequence, ValueKind::Map})
    try_proto(bytes, {kind});
  try_proto(bytes, {.kind = ValueKind::Tensor, .optional = true});
}

}  // namespace sardonyx::fuzz
