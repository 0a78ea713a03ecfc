// Depthwise convolution, with any channel multiplier, and convolution in groups that are no wider than a vector. A tile
// of adjacent outputs is held in registers, and each input is loaded once for all the taps of its row. Channels are the
// innermost loop, so memory is walked in order.
#pragma once

#include "compiler/backends/cpu/kernels/tile.h"

namespace camber::kernels {

struct Extent {
  long input;
  long output;
  long taps;
  long stride;
  long dilation;
  long padding;

  constexpr long first_read(long position) const { return position * stride - padding; }
  constexpr long span(long outputs) const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
  constexpr bool holds(long position) const { return position >= 0 && position < input; }
};

struct Depthwise {
  long channels;
  long depth;  // input channels in a group
  Extent y;
  Extent x;
  int tile_pixels;
  long channel_tasks;
  bool is_ragged;  // a step's sizes decide the lengths and the tasks, of which these are the bounds
};

// input(x) gives the input in column x, which must lie inside.
template <Depthwise D, class Stored, class Input>
CAMBER_INLINE void add_filter_row(Vec (&sums)[D.tile_pixels], const Stored* weights, const Extent& across, long first_x,
                                  bool near_edge, Input input) {
  Vec taps[D.x.taps];
  CAMBER_UNROLL
  for (int tap = 0; tap < D.x.taps; ++tap) taps[tap] = load(weights + tap * D.depth * kPanelWidth);
  CAMBER_UNROLL
  for (int x = 0; x < D.x.span(D.tile_pixels); ++x) {
    if (near_edge && !across.holds(first_x + x)) continue;
    const Vec value = input(first_x + x);
    CAMBER_UNROLL
    for (int tap = 0; tap < D.x.taps; ++tap) {
      const long corner = x - tap * D.x.dilation;
      if (corner >= 0 && corner % D.x.stride == 0 && corner / D.x.stride < D.tile_pixels) {
        sums[corner / D.x.stride] = multiply_add(value, taps[tap], sums[corner / D.x.stride]);
      }
    }
  }
}

// The same for a filter so long, or so spread out, that unrolling its span would stall the compiler.
template <Depthwise D, class Stored, class Input>
CAMBER_INLINE void add_long_filter_row(Vec (&sums)[D.tile_pixels], const Stored* weights, const Extent& across,
                                       long first_x, bool near_edge, Input input) {
  Vec run[D.tile_pixels] = {};
  CAMBER_ROLLED
  for (long tap = 0; tap < D.x.taps; ++tap) {
    const Vec weight = load(weights + tap * D.depth * kPanelWidth);
    CAMBER_UNROLL
    for (int pixel = 0; pixel < D.tile_pixels; ++pixel) {
      const long x = first_x + pixel * D.x.stride + tap * D.x.dilation;
      if (!near_edge || across.holds(x)) run[pixel] = multiply_add(input(x), weight, run[pixel]);
    }
    if (D.x.taps > kLongestPlainSum && tap % kRunLength == 0) end_run(run, sums);
  }
  end_run(run, sums);
}

// Output rows [top, bottom), counted through all the images, for one task's share of the channels.
// input(image, y, x, vector, k, lanes) gives what the output channels from vector * kLanes read at a pixel, in channel
// k of their groups.
template <Depthwise D, class Stored, class Input, class Epilogue>
CAMBER_INLINE void depthwise(long top, long bottom, long channel_task, const Stored* panels, Input input,
                             Epilogue epilogue, const Depthwise& ragged = D) {
  const Depthwise& sizes = D.is_ragged ? ragged : D;
  constexpr long kPixels = D.tile_pixels;
  constexpr long kVectors = (D.channels + kLanes - 1) / kLanes;
  const long first_channel = share(kVectors, channel_task, sizes.channel_tasks) * kLanes;
  const long end_channel = share(kVectors, channel_task + 1, sizes.channel_tasks) * kLanes;

  long image = 0;
  long first_y = 0;
  const auto tile = [&](long row, long left, bool near_edge, u64 channel, auto lanes) __attribute__((always_inline)) {
    constexpr long kRowTerms = D.x.taps * D.depth;
    const Stored* weights = panels + channel / kPanelWidth * D.y.taps * kRowTerms * kPanelWidth + channel % kPanelWidth;
    constexpr bool kInRuns = D.y.taps * kRowTerms > kLongestPlainSum;
    Vec totals[kPixels] = {};
    Vec sums[kPixels];
    CAMBER_UNROLL
    for (int x = 0; x < kPixels; ++x) sums[x] = 0;
    CAMBER_ROLLED
    for (long tap = 0; tap < D.y.taps; ++tap) {
      const long y = first_y + tap * D.y.dilation;
      if (!sizes.y.holds(y)) continue;
      CAMBER_ROLLED
      for (long k = 0; k < D.depth; ++k) {
        const Stored* taps = weights + (tap * kRowTerms + k) * kPanelWidth;
        const auto in_row = [&](long x) { return input(image, y, x, channel / kLanes, k, lanes); };
        if constexpr (D.x.span(kPixels) * D.x.taps <= 400) {
          add_filter_row<D>(sums, taps, sizes.x, D.x.first_read(left), near_edge, in_row);
        } else {
          add_long_filter_row<D>(sums, taps, sizes.x, D.x.first_read(left), near_edge, in_row);
        }
        if (kInRuns && (tap * D.depth + k) % (kRunLength / D.x.taps + 1) == 0) end_run(sums, totals);
      }
    }
    if constexpr (kInRuns) end_run(totals, sums);
    CAMBER_UNROLL
    for (int x = 0; x < kPixels; ++x) {
      if (!D.is_ragged || !near_edge || left + x < sizes.x.output)
        epilogue(sums[x], row * sizes.x.output + left + x, channel, lanes);
    }
  };
  const auto across_channels = [&](long row, long left, bool near_edge) __attribute__((always_inline)) {
    for_each_vector<D.channels>(first_channel, end_channel,
                                [&](long channel, auto lanes)
                                    __attribute__((always_inline)) { tile(row, left, near_edge, channel, lanes); });
  };

  // The outer tiles have constant positions, so their tests for padding fold away. The last one steps back.
  constexpr long kLast = D.x.output - kPixels;
  constexpr long kLastInner = (kLast - 1) / kPixels * kPixels;
  constexpr bool kInnerNearEdge =
      D.x.first_read(kPixels) < 0 || D.x.first_read(kLastInner) + D.x.span(kPixels) > D.x.input;
  CAMBER_ROLLED
  for (long row = top; row < bottom; ++row) {
    image = quotient(row, sizes.y.output);
    first_y = D.y.first_read(remainder(row, sizes.y.output));
    if constexpr (D.is_ragged) {
      CAMBER_ROLLED
      for (long left = 0; left < sizes.x.output; left += kPixels) {
        const long first_x = D.x.first_read(left);
        const bool is_inner =
            first_x >= 0 && first_x + D.x.span(kPixels) <= sizes.x.input && left + kPixels <= sizes.x.output;
        is_inner ? across_channels(row, left, false) : across_channels(row, left, true);
      }
    } else {
      across_channels(row, 0, true);
      CAMBER_ROLLED
      for (long left = kPixels; left < kLast; left += kPixels) across_channels(row, left, kInnerNearEdge);
      if constexpr (kLast > 0) across_channels(row, kLast, true);
    }
  }
}

}  // namespace camber::kernels
