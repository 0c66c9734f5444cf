#include "backends/onednn/planning/weight_store.h"

#include <algorithm>

#include "conformance/test_support.h"

namespace sardonyx::test {
namespace {

TEST(WeightStore, GivesBackWhatItHasRearrangedOnceItIsGone) {
  const Tensor weights = f32({5}, {1, 0, -3, 4, 5});
  int reads = 0;
  const auto constant =
      std::make_shared<const Constant>(ElementType::Float32, Shape{5}, [&](std::span<std::byte> to) {
        ++reads;
        std::ranges::copy(weights.bytes(), to.begin());
      });
  {
    onednn::WeightStore store;
    const auto reverse_and_pad = [](const float* from, float* to) {
      std::fill_n(std::reverse_copy(from, from + 5, to), 3, 0.F);
    };
    EXPECT_TRUE(store.is_finite(constant));
    EXPECT_EQ(*store.rearranged(constant, "reversed", 8, reverse_and_pad), 5);
  }
  constant->detach();
  EXPECT_EQ(constant->in_memory().type(), ElementType::Undefined);
  EXPECT_TRUE(std::ranges::equal(constant->bytes(), weights.bytes()));
  EXPECT_EQ(reads, 1);
}

// The second program has nothing but the first one's packed levels to read.
TEST(WeightStore, GivesBackQuantizedWeights) {
  GraphBuilder builder;
  std::vector<std::int8_t> levels(std::size_t{37} * 5 * 2 * 3);
  for (std::size_t i = 0; i < levels.size(); ++i) levels[i] = static_cast<std::int8_t>(i * 29);
  const Tensor x({1, 5, 2, 3}, std::vector<std::int8_t>(levels.begin(), levels.begin() + 30));
  const ValueId weights = builder.constant(Tensor({37, 5, 2, 3}, levels));
  const ValueId zero_point = builder.constant(Tensor(Shape{}, std::vector<std::int8_t>{-7}));
  builder.output(builder.node("ConvInteger", {builder.input_like("x", x), weights, kAbsent, zero_point}));
  const Model model = model_of(builder);
  const Outputs fast = model.compile({.backend = Backend::OneDnn}).session().run({{"x", x}});
  const Outputs exact = model.compile({.backend = Backend::Reference}).session().run({{"x", x}});
  EXPECT_TRUE(std::ranges::equal(fast[0].data<std::int32_t>(), exact[0].data<std::int32_t>()));
}

}  // namespace
}  // namespace sardonyx::test
