#include "openpilot/route/frame_data.h"

#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  replay::FrameData data(as_file(bytes));
  for (replay::Conditions conditions; data.read(conditions);) {
  }
}
