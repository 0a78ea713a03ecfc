// any_frame DRIVING CABIN: a frame in three buffers gives what its NV12 twin does, in every call that takes one.
#include <algorithm>
#include <camber/camber.hpp>
#include <cstring>
#include <vector>

#include "require.h"

int main(int count, char** words) {
  REQUIRE(count == 3)
  std::vector<uint8_t> y(64 * 32), u(32 * 16), v(32 * 16);
  for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<uint8_t>(i * i % 251);
  std::vector<uint8_t> nv12 = y;
  for (size_t i = 0; i < u.size(); ++i) nv12.insert(nv12.end(), {u[i] = y[3 * i], v[i] = y[3 * i + 1]});
  std::vector<uint8_t> yv12 = y;
  yv12.insert(yv12.end(), v.begin(), v.end());
  yv12.insert(yv12.end(), u.begin(), u.end());

  const camber::NV12Layout twin = {64, 32, 0, 0};
  const camber::FrameLayout i420(64, 32, camber::PixelFormat::I420);
  camber::FrameLayout swapped(64, 32, camber::PixelFormat::I420, 64);
  swapped.offsets[1] = 64 * 40;
  swapped.offsets[2] = 64 * 32;
  const camber_frame chroma[] = {camber::frame(u), camber::frame(v)};

  const camber::Matrix matrix = camber::warp_matrix(CAMBER_VIEW_NARROW, i420, 100);
  std::vector<uint8_t> view(6 * 128 * 256), same_view(view.size());
  camber::warp(camber::frame(nv12), twin, matrix, camber::output(view));
  camber::warp(camber::frame(yv12), swapped, matrix, camber::output(same_view));
  REQUIRE(view == same_view)

  camber::PictureOptions options;
  options.width = options.height = 8;
  options.fit = CAMBER_CROP;
  std::copy_n(std::array{10, 4, 16, 8}.begin(), 4, options.region);
  REQUIRE((camber::placement(i420, options) == std::array<int64_t, 4>{-4, 0, 16, 8}))
  std::vector<float> batch(2 * 3 * 8 * 8);
  const camber::Matrix shift = {1, 0, 14, 0, 1, 4, 0, 0, 1};
  camber::warp_picture(camber::frame(nv12), twin, options, camber::output_row(batch, 0, 2));
  options.chroma = chroma;
  options.matrix = shift.data();
  REFUSED(camber::warp_picture(camber::frame(y), i420, options, camber::output_row(batch, 1, 2)), "no region")
  options.fit = CAMBER_STRETCH;
  std::fill_n(options.region, 4, 0);
  camber::warp_picture(camber::frame(y), i420, options, camber::output_row(batch, 1, 2));
  for (int row = 9; row < 192; row += 64) REQUIRE(std::equal(&batch[row], &batch[row + 6], &batch[192 + row]))
  REQUIRE(batch[9] + batch[73] + batch[137] > 0)
  const camber::FrameLayout gray(64, 32, camber::PixelFormat::Gray);
  REFUSED(camber::warp_picture(camber::frame(y), gray, options, camber::output_row(batch, 1, 2)), "one plane")
  REFUSED(camber::output_row(batch, 2, 2), "no such row")

  const auto are_equal = [](camber::Result a, camber::Result b) {
    return std::memcmp(a.floats("raw"), b.floats("raw"), a.find("raw")->size) == 0;
  };
  camber::DrivingOptions cameras;
  cameras.focal = cameras.wide_focal = 100;
  camber::Driving driving(words[1], {64, 32, 0, 0}, cameras);
  cameras.wide_frame_layout = &swapped;
  camber::Driving other_driving(words[1], i420, cameras);
  camber::DrivingInputs road, other_road;
  road.road = camber::frame(nv12);
  other_road.road = camber::frame(y);
  other_road.road_chroma = chroma;
  other_road.wide = camber::frame(yv12);
  road.wide = road.road;
  REQUIRE(are_equal(driving.step(road), other_driving.step(other_road)))

  camber::MonitorOptions lens;
  lens.focal = 30;
  camber::DriverMonitor monitor(words[2], twin, lens), other_monitor(words[2], i420, lens);
  camber::MonitorInputs cabin, other_cabin;
  cabin.frame = camber::frame(nv12);
  other_cabin.frame = camber::frame(y);
  REFUSED(other_monitor.step(other_cabin), "I420 frame has 3072 bytes, not 2048")
  other_cabin.chroma = chroma;
  REQUIRE(are_equal(monitor.step(cabin), other_monitor.step(other_cabin)))
}
