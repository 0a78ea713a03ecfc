// Depthwise convolution, with any channel multiplier. One vector of channels at a time is staged for a band of rows, so
// that it stays in the first-level cache however far apart its pixels lie. A tile of adjacent outputs is held in
// registers, and each input is loaded once for all the taps of its row.
#pragma once

#include "compiler/kernels/tile.h"

namespace camber::kernels {

struct Extent {
  long input;
  long output;
  long taps;
  long stride;
  long dilation;
  long padding;

  constexpr long span(long outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
};

struct Depthwise {
  long channels;
  Extent y;
  Extent x;
  int tile_pixels;
  long bands;
  long channel_tasks;
};

template <Depthwise D, class Stored>
CAMBER_INLINE void add_filter_row(Vec (&sums)[D.tile_pixels], const Vec* inputs, const Stored* weights) {
  Vec taps[D.x.taps];
  CAMBER_UNROLL
  for (int tap = 0; tap < D.x.taps; ++tap) taps[tap] = load(weights + tap * kPanelWidth);
  CAMBER_UNROLL
  for (int x = 0; x < D.x.span(D.tile_pixels); ++x) {
    const Vec input = inputs[x];
    CAMBER_UNROLL
    for (int tap = 0; tap < D.x.taps; ++tap) {
      const long corner = x - tap * D.x.dilation;
      if (corner >= 0 && corner % D.x.stride == 0 && corner / D.x.stride < D.tile_pixels) {
        sums[corner / D.x.stride] = multiply_add(input, taps[tap], sums[corner / D.x.stride]);
      }
    }
  }
}

template <Depthwise D, class Stored, class Input, class Epilogue>
CAMBER_INLINE void depthwise_vector(long image, long top, long bottom, long vector, auto lanes, Vec* staged,
                                    const Stored* panels, Input input, Epilogue epilogue) {
  constexpr long kPitch = D.x.span(D.x.output);
  constexpr long kInside = kPitch - D.x.padding < D.x.input ? kPitch - D.x.padding : D.x.input;
  const long first_y = top * D.y.stride - D.y.padding;
  const auto is_inside = [](long y) { return y >= 0 && y < D.y.input; };
  CAMBER_ROLLED
  for (long row = 0; row < D.y.span(bottom - top); ++row) {
    if (!is_inside(first_y + row)) continue;
    Vec* to = staged + row * kPitch + D.x.padding;
    CAMBER_UNROLL_BY(4)
    for (long x = 0; x < kInside; ++x) to[x] = input(image, first_y + row, x, vector, lanes);
  }

  const u64 channel = vector * kLanes;
  const Stored* weights = panels + channel / kPanelWidth * D.y.taps * D.x.taps * kPanelWidth + channel % kPanelWidth;
  CAMBER_ROLLED
  for (long y = top; y < bottom; ++y) {
    CAMBER_ROLLED
    for (long done = 0; done < D.x.output; done += D.tile_pixels) {
      // As in a product, the last tile steps back. It stores the same values again.
      const long left = done + D.tile_pixels <= D.x.output ? done : D.x.output - D.tile_pixels;
      Vec sums[D.tile_pixels];
      CAMBER_UNROLL
      for (int x = 0; x < D.tile_pixels; ++x) sums[x] = 0;
      CAMBER_ROLLED
      for (long tap = 0; tap < D.y.taps; ++tap) {
        const long row = (y - top) * D.y.stride + tap * D.y.dilation;
        if (!is_inside(first_y + row)) continue;
        add_filter_row<D>(sums, staged + row * kPitch + left * D.x.stride, weights + tap * D.x.taps * kPanelWidth);
      }
      const long pixel = (image * D.y.output + y) * D.x.output + left;
      CAMBER_UNROLL
      for (int x = 0; x < D.tile_pixels; ++x) epilogue(sums[x], pixel + x, channel, lanes);
    }
  }
}

// input(image, y, x, vector, lanes) gives what output channels [vector * kLanes, ...) read at a pixel.
template <Depthwise D, class Stored, class Input, class Epilogue>
CAMBER_INLINE void depthwise(long task, f32* scratch, const Stored* panels, Input input, Epilogue epilogue) {
  constexpr long kPitch = D.x.span(D.x.output);
  constexpr long kVectors = (D.channels + kLanes - 1) / kLanes;
  const long part = task % D.channel_tasks;
  const long band = task / D.channel_tasks % D.bands;
  const long image = task / D.channel_tasks / D.bands;
  const long top = share(D.y.output, band, D.bands);
  const long bottom = share(D.y.output, band + 1, D.bands);

  Vec* staged = reinterpret_cast<Vec*>(scratch);
  CAMBER_ROLLED
  for (long row = 0; row < D.y.span(bottom - top); ++row) {
    for (long x = 0; x < D.x.padding && x < kPitch; ++x) staged[row * kPitch + x] = 0;
    for (long x = D.x.padding + D.x.input; x < kPitch; ++x) staged[row * kPitch + x] = 0;
  }
  const long end = share(kVectors, part + 1, D.channel_tasks);
  CAMBER_ROLLED
  for (long vector = share(kVectors, part, D.channel_tasks); vector < end; ++vector) {
    if constexpr (D.channels % kLanes != 0) {
      if (vector == kVectors - 1) {
        return depthwise_vector<D>(image, top, bottom, vector, Lanes<D.channels % kLanes>(), staged, panels, input,
                                   epilogue);
      }
    }
    if constexpr (D.channels >= kLanes)
      depthwise_vector<D>(image, top, bottom, vector, Lanes<kLanes>(), staged, panels, input, epilogue);
  }
}

}  // namespace camber::kernels
