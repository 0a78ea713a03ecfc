// detector.py in C++: the same arguments, input and output.
#include <algorithm>
#include <camber/camber.hpp>
#include <cmath>
#include <iostream>

namespace {

constexpr int kCar = 2;  // among COCO's classes
constexpr float kLeastScore = 0.3F;
constexpr double kMostOverlap = 0.45;
constexpr float kMean[] = {123.675F, 116.28F, 103.53F};  // ImageNet's
constexpr float kDeviation[] = {58.395F, 57.12F, 57.375F};
constexpr uint8_t kColors[4][3] = {{81, 90, 240}, {145, 54, 34}, {41, 240, 110}, {210, 16, 146}};  // as Y, U and V

using Box = std::array<int64_t, 4>;  // left, top, width and height
using Pixels = std::vector<uint8_t>;

double overlap(const Box& a, const Box& b) {
  const auto shared = [&](int i) {
    return std::max<int64_t>(std::min(a[i] + a[i + 2], b[i] + b[i + 2]) - std::max(a[i], b[i]), 0);
  };
  const int64_t area = shared(0) * shared(1);
  return static_cast<double>(area) / static_cast<double>(a[2] * a[3] + b[2] * b[3] - area);
}

std::vector<float> floats_for(const camber_tensor& tensor) { return std::vector<float>(tensor.size / sizeof(float)); }

camber::PictureOptions picture_for(const camber_tensor& input) {
  if (input.rank != 4) throw std::runtime_error("each model must take a batch of pictures");
  camber::PictureOptions options;
  options.width = input.shape[3];
  options.height = input.shape[2];
  return options;
}

std::vector<Box> find_cars(camber::Session& yolox, const Pixels& frame, const camber::FrameLayout& layout) {
  camber::PictureOptions options = picture_for(yolox.input("images"));
  options.order = CAMBER_BGR;
  options.fit = CAMBER_LETTERBOX_TOP_LEFT;
  std::vector<float> picture = floats_for(yolox.input("images"));
  std::vector<float> rows = floats_for(yolox.output("output"));
  camber::warp_picture(camber::frame(frame), layout, options, camber::output(picture));
  yolox.run({camber::input("images", picture)}, {camber::output("output", rows)});

  // YOLOX gives a row for each cell of three grids.
  const Box shown = camber::placement(layout, options);
  std::vector<std::pair<float, Box>> found;
  size_t row = 0;
  for (const int cell : {8, 16, 32}) {
    const int64_t columns = options.width / cell;
    for (int64_t at = 0; at < columns * (options.height / cell); ++at, row += yolox.output_shape("output")[2]) {
      const float score = rows.at(row + 4) * rows.at(row + 5 + kCar);
      if (!(score > kLeastScore)) continue;
      Box box;
      for (const int i : {0, 1}) {
        const double extent = i == 0 ? layout.width : layout.height;
        const double centre = double{rows[row + i]} + (i == 0 ? at % columns : at / columns);
        const double half = std::exp(double{rows[row + 2 + i]}) / 2;
        const auto in_frame = [&](double edge) { return std::clamp(edge * cell * (extent / shown[i + 2]), 0.0, extent); };
        box[i] = static_cast<int64_t>(in_frame(centre - half));
        box[i + 2] = static_cast<int64_t>(in_frame(centre + half)) - box[i];
      }
      if (box[2] > 0 && box[3] > 0) found.emplace_back(score, box);
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Box> cars;
  for (const auto& each : found) {
    const auto hides = [&](const Box& other) { return overlap(each.second, other) > kMostOverlap; };
    if (std::none_of(cars.begin(), cars.end(), hides)) cars.push_back(each.second);
  }
  return cars;
}

std::vector<int64_t> classify(camber::Session& model, const Pixels& frame, const camber::FrameLayout& layout,
                              const std::vector<Box>& boxes) {
  const camber_tensor& input = *camber_model_input(model.model(), 0);
  const camber_tensor& output = *camber_model_output(model.model(), 0);
  camber::PictureOptions options = picture_for(input);
  std::copy_n(kMean, 3, options.mean);
  std::copy_n(kDeviation, 3, options.deviation);
  std::vector<float> batch;
  std::vector<float> scores = floats_for(output);
  std::vector<int64_t> kinds;
  while (kinds.size() < boxes.size()) {
    const int64_t count = std::min<int64_t>(input.shape[0], boxes.size() - kinds.size());
    batch.resize(count * 3 * options.height * options.width);
    for (int64_t row = 0; row < count; ++row) {
      std::copy_n(boxes[kinds.size() + row].begin(), 4, options.region);
      camber::warp_picture(camber::frame(frame), layout, options, camber::output_row(batch, row, count));
    }
    const std::array<int64_t, 4> sizes = {count, 3, options.height, options.width};
    model.run({camber::input(input.name, batch, camber::shape(sizes))}, {camber::output(output.name, scores)});
    const int64_t classes = scores.size() / output.shape[0];
    for (auto row = scores.begin(); row < scores.begin() + count * classes; row += classes) {
      kinds.push_back(std::max_element(row, row + classes) - row);
    }
  }
  return kinds;
}

void draw(Pixels& frame, const camber::FrameLayout& layout, const Box& box, const uint8_t* color) {
  uint8_t* samples = frame.data();
  for (const int shrink : {1, 2, 2}) {
    const int64_t left = box[0] / shrink, right = (box[0] + box[2] - 1) / shrink;
    const int64_t top = box[1] / shrink, bottom = (box[1] + box[3] - 1) / shrink;
    for (int64_t y = top; y <= bottom; ++y) {
      for (int64_t x = left; x <= right; ++x) {
        if (std::min({x - left, right - x, y - top, bottom - y}) < 2 / shrink) samples[y * (layout.width / shrink) + x] = *color;
      }
    }
    samples += layout.width * layout.height / (shrink * shrink);
    ++color;
  }
}

void filter_video(camber::Session yolox, camber::Session classifier) {
  std::string line;
  std::getline(std::cin, line);
  if (line.find("YUV4MPEG2") != 0 || line.find(" C") != line.find(" C420")) {
    throw std::runtime_error("the input must be Y4M video in yuv420p");
  }
  const auto tag = [&](const char* name) { return std::stoi(line.substr(line.find(name) + 2)); };
  const camber::FrameLayout layout(tag(" W"), tag(" H"), camber::PixelFormat::I420);
  Pixels frame(layout.width * layout.height * 3 / 2);
  char* const bytes = reinterpret_cast<char*>(frame.data());
  std::cout << line << '\n';
  for (int number = 0; std::getline(std::cin, line); ++number) {
    if (line.find("FRAME") != 0 || !std::cin.read(bytes, frame.size())) {
      throw std::runtime_error("frame " + std::to_string(number) + " is damaged, or is not of 8 bits");
    }
    const std::vector<Box> cars = find_cars(yolox, frame, layout);
    const std::vector<int64_t> kinds = classify(classifier, frame, layout, cars);
    for (size_t i = 0; i < cars.size(); ++i) {
      const auto [left, top, width, height] = cars[i];
      std::cerr << number << ' ' << left << ' ' << top << ' ' << width << ' ' << height << ' ' << kinds[i] << '\n';
      draw(frame, layout, cars[i], kColors[kinds[i] % 4]);
    }
    (std::cout << line << '\n').write(bytes, frame.size());
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count != 3) throw std::runtime_error("usage: detector YOLOX.camber CLASSIFIER.camber < IN.y4m > OUT.y4m");
    filter_video(camber::Session(arguments[1]), camber::Session(arguments[2]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
