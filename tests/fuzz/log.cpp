#include "openpilot/route/log/log.h"

#include "openpilot/route/log/published.h"
#include "openpilot/route/log/segment_log.h"
#include "target.h"

void camber::fuzz::parse(std::string_view bytes) {
  using namespace replay;
  const Path file = as_file(bytes);
  const SegmentLog log({nullptr, std::make_shared<Log>(read_log(file)), nullptr});
  KnownConditions known;
  for (const RouteCamera camera : {RouteCamera::Road, RouteCamera::Wide, RouteCamera::Preview, RouteCamera::Cabin}) {
    const std::optional<CameraIndex> index = log.index_of(camera);
    for (int64_t place = 0; index && place < 4; ++place) {
      if (const std::optional<FrameIndex> frame = index->at(place)) log.advance(known, *frame);
    }
  }
  read_published_steps(file, [](const PublishedStep&) {});
}
