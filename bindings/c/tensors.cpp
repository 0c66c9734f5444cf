// Making tensors, and reaching their elements.
#include <fmt/ranges.h>

#include <algorithm>

#include "bindings/c/entry.h"
#include "bindings/c/table.h"
#include "bindings/c/type_info.h"
#include "bindings/c/value.h"

namespace sardonyx::c_api {
namespace {

Shape shape_at(const int64_t* first, std::size_t rank) {
  const auto sizes = array_at(first, rank);
  return {sizes.begin(), sizes.end()};
}

OrtValue view(const OrtMemoryInfo& memory, std::span<std::byte> bytes, ElementType type, Shape shape,
              std::shared_ptr<const void> owner) {
  require_cpu(memory);
  if (type == ElementType::String) {
    fail(ORT_INVALID_ARGUMENT, "strings cannot stay in the caller's memory: use FillStringTensor");
  }
  if (const std::size_t size = StoredTensor::storage_size(type, shape); size > bytes.size()) {
    fail(ORT_INVALID_ARGUMENT, "{} {} takes {} bytes, but {} were given", to_string(type), shape, size,
         bytes.size());
  }
  return {StoredTensor(type, std::move(shape), bytes.data(), std::move(owner)), memory};
}

std::span<std::byte> bytes_at(void* data, std::size_t size) {
  return array_at(static_cast<std::byte*>(data), size);
}

const StoredTensor& numbers_of(const OrtValue& value) {
  if (value.tensor().type() == ElementType::String) fail(ORT_INVALID_ARGUMENT, "the tensor holds strings");
  return value.tensor();
}

void* element_at(const StoredTensor& tensor, std::span<const int64_t> position) {
  if (tensor.is_packed())
    fail(ORT_INVALID_ARGUMENT, "an element of {} has no address", to_string(tensor.type()));
  const auto is_within = [](int64_t index, int64_t size) { return index >= 0 && index < size; };
  if (!std::ranges::equal(position, tensor.shape(), is_within)) {
    fail(ORT_INVALID_ARGUMENT, "position {} is not within shape {}", position, tensor.shape());
  }
  int64_t offset = 0;
  for (std::size_t axis = 0; axis < position.size(); ++axis)
    offset = offset * tensor.shape()[axis] + position[axis];
  return &tensor.bytes()[static_cast<std::size_t>(offset) * element_size(tensor.type())];
}

void define_creation(OrtApi& api) {
  api.CreateTensorAsOrtValue = entry([](OrtAllocator& allocator, const int64_t* sizes, size_t rank,
                                        ONNXTensorElementDataType type, OrtValue*& out) {
    require_cpu(memory_of(allocator));
    out = new OrtValue{StoredTensor::allocate(allocator, from_c(type), shape_at(sizes, rank)),
                       memory_of(allocator)};
  });
  api.CreateTensorWithDataAsOrtValue =
      entry([](const OrtMemoryInfo& memory, void* data, size_t size, const int64_t* sizes, size_t rank,
               ONNXTensorElementDataType type, OrtValue*& out) {
        out = new OrtValue(view(memory, bytes_at(data, size), from_c(type), shape_at(sizes, rank), nullptr));
      });
  api.CreateTensorWithDataAndDeleterAsOrtValue =
      entry([](OrtAllocator& deleter, void* data, size_t size, const int64_t* sizes, size_t rank,
               ONNXTensorElementDataType type, OrtValue*& out) {
        // The memory stays the caller's unless the call succeeds.
        const auto owner = std::make_shared<Allocated<std::byte>>(nullptr, Free(deleter));
        const auto bytes = bytes_at(data, size);
        out = new OrtValue(view(memory_of(deleter), bytes, from_c(type), shape_at(sizes, rank), owner));
        owner->reset(bytes.data());
      });
  api.CopyTensors = entry([](const OrtEnv&, const OrtValue* const* sources, OrtValue* const* targets,
                             OrtSyncStream*, size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      required(array_at(targets, count)[i])
          .tensor()
          .copy_from(required(array_at(sources, count)[i]).tensor());
    }
  });
}

void define_access(OrtApi& api) {
  api.GetTensorMutableData = entry([](OrtValue& value, void*& out) { out = value.tensor().bytes().data(); });
  api.GetTensorData =
      entry([](const OrtValue& value, const void*& out) { out = value.tensor().bytes().data(); });
  api.GetTensorSizeInBytes =
      entry([](const OrtValue& value, size_t& out) { out = numbers_of(value).bytes().size(); });
  api.TensorAt = entry([](OrtValue& value, const int64_t* position, size_t rank, void*& out) {
    out = element_at(numbers_of(value), array_at(position, rank));
  });
  api.GetTensorMemoryInfo =
      entry([](const OrtValue& value, const OrtMemoryInfo*& out) { out = &value.memory; });
  api.GetTensorTypeAndShape = entry([](const OrtValue& value, OrtTensorTypeAndShapeInfo*& out) {
    out = new OrtTensorTypeAndShapeInfo(tensor_info(value.tensor().type(), value.tensor().shape()));
  });
  api.GetTensorElementTypeAndShapeDataReference =
      entry([](const OrtValue& value, ONNXTensorElementDataType& type, const int64_t*& sizes, size_t& rank) {
        type = to_c(value.tensor().type());
        rank = value.tensor().shape().size();
        sizes = rank > 0 ? value.tensor().shape().data() : nullptr;
      });
}

std::string& string_at(const OrtValue& value, std::size_t index) {
  const auto strings = value.tensor().strings();
  if (index >= strings.size())
    fail(ORT_INVALID_ARGUMENT, "there is no string {}: there are {}", index, strings.size());
  return strings[index];
}

std::size_t total_length(std::span<const std::string> strings) {
  std::size_t length = 0;
  for (const std::string& string : strings) length += string.size();
  return length;
}

std::span<char> text_buffer(void* buffer, std::size_t capacity, std::size_t length) {
  if (capacity < length) fail(ORT_FAIL, "the text takes {} bytes, but the buffer holds {}", length, capacity);
  return array_at(static_cast<char*>(buffer), length);
}

void define_strings(OrtApi& api) {
  api.FillStringTensor = entry([](OrtValue& value, const char* const* texts, size_t count) {
    const auto strings = value.tensor().strings();
    if (count != strings.size()) {
      fail(ORT_INVALID_ARGUMENT, "the tensor has {} strings, but {} were given", strings.size(), count);
    }
    std::ranges::transform(array_at(texts, count), strings.begin(), text_at);
  });
  api.FillStringTensorElement =
      entry([](OrtValue& value, std::string_view text, size_t index) { string_at(value, index) = text; });
  api.GetResizedStringTensorElementBuffer =
      entry([](OrtValue& value, size_t index, size_t length, char*& out) {
        string_at(value, index).resize(length);
        out = string_at(value, index).data();
      });

  api.GetStringTensorDataLength =
      entry([](const OrtValue& value, size_t& out) { out = total_length(value.tensor().strings()); });
  api.GetStringTensorContent =
      entry([](const OrtValue& value, void* buffer, size_t capacity, size_t* first_offset, size_t count) {
        const auto strings = value.tensor().strings();
        if (count != strings.size())
          fail(ORT_FAIL, "there are {} strings, but {} offsets", strings.size(), count);
        const auto text = text_buffer(buffer, capacity, total_length(strings));
        const auto offsets = array_at(first_offset, count);
        for (std::size_t i = 0, offset = 0; i < count; offset += strings[i++].size()) {
          offsets[i] = offset;
          std::ranges::copy(strings[i], text.subspan(offset).begin());
        }
      });
  api.GetStringTensorElementLength =
      entry([](const OrtValue& value, size_t index, size_t& out) { out = string_at(value, index).size(); });
  api.GetStringTensorElement = entry([](const OrtValue& value, size_t capacity, size_t index, void* buffer) {
    const std::string& string = string_at(value, index);
    std::ranges::copy(string, text_buffer(buffer, capacity, string.size()).begin());
  });
}

}  // namespace

void define_tensors(OrtApi& api) {
  define_creation(api);
  define_access(api);
  define_strings(api);
}

}  // namespace sardonyx::c_api
