// A program for ONNX Runtime that knows nothing of Sardonyx. The archive's test runs it on both.
//
// usage: classify DIGITS.onnx SAMPLE.npy
#include <inttypes.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>

enum { kSide = 8, kClasses = 10, kMostAxes = 8 };

static const OrtApi* api;

static void check(OrtStatus* status) {
  if (status == NULL) return;
  fprintf(stderr, "%s\n", api->GetErrorMessage(status));
  exit(1);
}

static void describe(const char* name, OrtTypeInfo* type) {
  const OrtTensorTypeAndShapeInfo* tensor;
  ONNXTensorElementDataType element;
  size_t rank;
  int64_t sizes[kMostAxes];
  const char* symbols[kMostAxes];
  check(api->CastTypeInfoToTensorInfo(type, &tensor));
  check(api->GetTensorElementType(tensor, &element));
  check(api->GetDimensionsCount(tensor, &rank));
  check(api->GetDimensions(tensor, sizes, kMostAxes));
  check(api->GetSymbolicDimensions(tensor, symbols, kMostAxes));
  printf("%s: type %d,", name, element);
  for (size_t axis = 0; axis < rank && axis < kMostAxes; ++axis)
    printf(" %s(%" PRId64 ")", symbols[axis], sizes[axis]);
  printf("\n");
  api->ReleaseTypeInfo(type);
}

// The elements are the end of the file.
static void read_pixels(const char* path, float* pixels, size_t count) {
  FILE* file = fopen(path, "rb");
  if (file == NULL || fseek(file, -(long)(count * sizeof *pixels), SEEK_END) != 0 ||
      fread(pixels, sizeof *pixels, count, file) != count) {
    perror(path);
    exit(1);
  }
  fclose(file);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  puts(api->GetBuildInfoString());

  OrtEnv* env;
  OrtSession* session;
  OrtAllocator* allocator;
  check(api->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "classify", &env));
  check(api->CreateSession(env, argv[1], NULL, &session));
  check(api->GetAllocatorWithDefaultOptions(&allocator));

  char *input_name, *output_name;
  OrtTypeInfo* type;
  check(api->SessionGetInputName(session, 0, allocator, &input_name));
  check(api->SessionGetInputTypeInfo(session, 0, &type));
  describe(input_name, type);
  check(api->SessionGetOutputName(session, 0, allocator, &output_name));
  check(api->SessionGetOutputTypeInfo(session, 0, &type));
  describe(output_name, type);

  const int64_t shape[] = {1, 1, kSide, kSide};
  OrtValue *input, *output = NULL;
  float *pixels, *scores;
  check(api->CreateTensorAsOrtValue(allocator, shape, 4, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
  check(api->GetTensorMutableData(input, (void**)&pixels));
  read_pixels(argv[2], pixels, kSide * kSide);
  check(api->Run(session, NULL, (const char* const*)&input_name, (const OrtValue* const*)&input, 1,
                 (const char* const*)&output_name, 1, &output));
  check(api->GetTensorMutableData(output, (void**)&scores));
  int best = 0;
  for (int i = 0; i < kClasses; ++i) {
    printf("%d: %.3f\n", i, scores[i]);
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %d\n", best);

  api->ReleaseValue(output);
  api->ReleaseValue(input);
  check(api->AllocatorFree(allocator, output_name));
  check(api->AllocatorFree(allocator, input_name));
  api->ReleaseSession(session);
  api->ReleaseEnv(env);
  return 0;
}
