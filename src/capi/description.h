// A session's interface and a pipeline's result, as C structs that point into the originals.
#pragma once

#include <camber/camber.h>

#include <list>
#include <vector>

#include "openpilot/step/result.h"
#include "runtime/session.h"

struct camber_model {
  explicit camber_model(const camber::Session& session, const camber::Queue* warp_queue = nullptr);

  std::list<camber::Shape> least_shapes;
  std::vector<camber_tensor> inputs;
  std::vector<camber_tensor> outputs;
  std::vector<camber_property> metadata;
  std::vector<camber_slice> slices;
  const char* device;
  const char* device_reason;
  const char* target;
  void* stream = nullptr;
  void* warp_stream = nullptr;
};

struct camber_result {
  explicit camber_result(const camber::openpilot::Result& result);

  std::vector<camber_tensor> fields;
};
