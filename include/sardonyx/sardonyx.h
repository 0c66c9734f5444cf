// The whole public API:
//
//   const auto model = sardonyx::Model::load("resnet50.onnx");
//   auto session = model.compile().session();
//   const auto outputs = session.run({{"image", sardonyx::TensorView(std::span(pixels), {1, 3, 224, 224})}});
//   std::span<const float> logits = outputs["logits"].data<float>();
#pragma once

#include "sardonyx/custom_operator.h"
#include "sardonyx/element_type.h"
#include "sardonyx/error.h"
#include "sardonyx/inspection.h"
#include "sardonyx/model.h"
#include "sardonyx/program.h"
#include "sardonyx/session.h"
#include "sardonyx/shape_report.h"
#include "sardonyx/tensor.h"
#include "sardonyx/value.h"
#include "sardonyx/value_info.h"
