#include "openpilot/model/heads.h"

#include <algorithm>
#include <map>

namespace camber::openpilot {
namespace {

// Every format that a head has had, newest first.
using Formats = std::vector<HeadFormat>;
using HeadTable = std::map<std::string, Formats>;

HeadTable driving_heads() {
  using enum Encoding;
  return {
      {"plan", {{Gaussian, {33, 15}}, {Mixture, {33, 15}, 5, 1}}},
      {"planplus", {{Gaussian, {33, 15}}}},
      {"lane_lines", {{Gaussian, {4, 33, 2}}}},
      {"lane_lines_prob", {{Sigmoid, {8}}}},
      {"road_edges", {{Gaussian, {2, 33, 2}}}},
      {"lead", {{Gaussian, {3, 6, 4}}, {Mixture, {6, 4}, 2, 3}}},
      {"lead_prob", {{Sigmoid, {3}}}},
      {"desire_state", {{Softmax, {8}}}},
      {"desire_pred", {{Softmax, {4, 8}}}},
      {"meta", {{Sigmoid, {55}}, {Sigmoid, {53}}, {Sigmoid, {48}}}},
      {"pose", {{Gaussian, {6}}}},
      {"sim_pose", {{Gaussian, {6}}}},
      {"road_transform", {{Gaussian, {6}}}},
      {"wide_from_device_euler", {{Gaussian, {3}}}},
      {"desired_curvature", {{Gaussian, {1}}}},
      {"action", {{Plain, {4}}}},
  };
}

HeadTable driver_monitor_heads() {
  const Formats probability = {{Encoding::Sigmoid, {1}}};
  HeadTable heads = {{"wheel_on_right", probability}, {"poor_vision_prob", probability}};
  for (const char* seat : {"lhd", "rhd"}) {
    heads[formatted("face_descs_{}", seat)] = {{Encoding::Gaussian, {6}}};
    heads[formatted("ready_prob_{}", seat)] = {{Encoding::Sigmoid, {4}}};
    heads[formatted("not_ready_prob_{}", seat)] = {{Encoding::Sigmoid, {2}}};
    for (const char* subject : {"face", "left_eye", "right_eye", "left_blink", "right_blink", "sunglasses",
                                "using_phone", "sleep", "occluded"}) {
      heads[formatted("{}_prob_{}", subject, seat)] = probability;
    }
  }
  return heads;
}

}  // namespace

int64_t HeadFormat::length() const {
  return hypotheses * (element_count(shape) * (has_deviations() ? 2 : 1) + selections);
}

HeadFormat format_of(const OutputSlice& head, Pipeline pipeline) {
  const HeadTable table = pipeline == Pipeline::Driving ? driving_heads() : driver_monitor_heads();
  const int64_t length = head.stop - head.start;
  const auto known = table.find(head.name);
  if (known == table.end()) return {Encoding::Plain, {length}};

  const Formats& formats = known->second;
  const auto format = std::ranges::find(formats, length, &HeadFormat::length);
  if (format == formats.end()) {
    reject("expected the head {} to have {} values, but output_slices gives it {}", in_quotes(head.name),
           joined(formats, " or ", [](const HeadFormat& each) { return std::to_string(each.length()); }), length);
  }
  return *format;
}

const OutputSlice* find_head(const std::vector<OutputSlice>& heads, std::string_view name) {
  const auto head = std::ranges::find(heads, name, &OutputSlice::name);
  return head == heads.end() ? nullptr : &*head;
}

}  // namespace camber::openpilot
