#include "openpilot/route/log/published.h"

#include <array>

#include "openpilot/route/log/events.h"

namespace camber::replay {
namespace {

using Floats = capnp::List<float>::Reader;
using Curves = capnp::List<wire::Curve>::Reader;
using Values = std::vector<std::optional<float>>;

constexpr unsigned kPoints = 33;
constexpr unsigned kLeads = 3;
constexpr unsigned kLeadTimes = 6;

// Adds a row for each element of the columns. A list of another length is of another generation, and says nothing.
void add_rows(Values& values, unsigned rows, const std::vector<Floats>& columns) {
  for (unsigned row = 0; row < rows; ++row) {
    for (const Floats& column : columns) {
      values.push_back(column.size() == rows ? std::optional(column[row]) : std::nullopt);
    }
  }
}

Values rows_of(unsigned rows, const std::vector<Floats>& columns) {
  Values values;
  add_rows(values, rows, columns);
  return values;
}

Values plan_of(wire::Model::Reader model) {
  std::vector<Floats> columns;
  for (const wire::Curve::Reader& part : {model.getPosition(), model.getVelocity(), model.getAcceleration(),
                                          model.getOrientation(), model.getRotationRate()}) {
    columns.insert(columns.end(), {part.getX(), part.getY(), part.getZ()});
  }
  return rows_of(kPoints, columns);
}

Values lines_of(Curves curves, unsigned count) {
  Values values;
  for (unsigned i = 0; i < count; ++i) {
    const wire::Curve::Reader curve = curves.size() == count ? curves[i] : wire::Curve::Reader();
    add_rows(values, kPoints, {curve.getY(), curve.getZ()});
  }
  return values;
}

std::array<Values, 3> leads_of(capnp::List<wire::Lead>::Reader leads) {
  Values means;
  Values deviations;
  Values probabilities(kLeads);
  for (unsigned i = 0; i < kLeads; ++i) {
    const wire::Lead::Reader lead = i < leads.size() ? leads[i] : wire::Lead::Reader();
    add_rows(means, kLeadTimes, {lead.getX(), lead.getY(), lead.getSpeed(), lead.getAcceleration()});
    add_rows(deviations, kLeadTimes,
             {lead.getXDeviation(), lead.getYDeviation(), lead.getSpeedDeviation(), lead.getAccelerationDeviation()});
    if (i < leads.size()) probabilities[i] = lead.getProbability();
  }
  return {means, deviations, probabilities};
}

PublishedStep step_of(uint32_t frame_id, wire::Model::Reader model, std::optional<wire::Action::Reader> action) {
  const auto [leads, lead_deviations, lead_probabilities] = leads_of(model.getLeads());
  const auto of_action = [&](auto get) {
    return Values{action ? std::optional(static_cast<float>(((*action).*get)())) : std::nullopt};
  };
  return {frame_id,
          {{"plan", plan_of(model)},
           {"lane_lines", lines_of(model.getLaneLines(), 4)},
           {"lane_lines_prob", rows_of(4, {Floats(), model.getLaneProbabilities()})},
           {"road_edges", lines_of(model.getRoadEdges(), 2)},
           {"lead", leads},
           {"lead_stds", lead_deviations},
           {"lead_prob", lead_probabilities},
           {"desire_state", rows_of(8, {model.getMeta().getDesireState()})},
           {"desire_pred", rows_of(32, {model.getMeta().getDesirePrediction()})},
           {"desired_curvature_smoothed", of_action(&wire::Action::Reader::getCurvature)},
           {"desired_acceleration", of_action(&wire::Action::Reader::getAcceleration)},
           {"should_stop", of_action(&wire::Action::Reader::getShouldStop)}}};
}

std::optional<wire::Action::Reader> action_in(auto message) {
  return message.hasAction() ? std::optional(message.getAction()) : std::nullopt;
}

}  // namespace

// An rlog has both messages of a step, in either order, so the summaries wait until it is known to have no other.
bool read_published_steps(const Path& log, const std::function<void(const PublishedStep&)>& visit) {
  const auto read = [&](uint16_t tag, const std::function<void(capnp::AnyPointer::Reader)>& take) {
    return read_events(log, [&](wire::Event::Reader event) {
      if (event.getTag() == tag && event.getBody().isStruct()) take(event.getBody());
    });
  };
  bool has_whole_messages = false;
  const bool is_cut_off = read(wire::MODEL_TAG, [&](capnp::AnyPointer::Reader body) {
    const auto model = body.getAs<wire::Model>();
    has_whole_messages = true;
    visit(step_of(model.getFrameId(), model, action_in(model)));
  });
  if (has_whole_messages) return is_cut_off;
  return read(wire::MODEL_SUMMARY_TAG, [&](capnp::AnyPointer::Reader body) {
    const auto summary = body.getAs<wire::ModelSummary>();
    visit(step_of(summary.getFrameId(), {}, action_in(summary)));
  });
}

}  // namespace camber::replay
