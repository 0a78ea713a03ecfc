#include "compiler/backends/cuda/ring.h"

namespace camber::codegen::gpu {

using namespace ir;

Ring::Ring(const Site& site, NodeOutput& output, std::vector<StagedOperand> operands, Size slices, std::string product)
    : site_(site),
      output_(output),
      printer_(output.printer),
      out_(printer_.out()),
      operands_(std::move(operands)),
      slices_(std::move(slices)),
      product_(std::move(product)),
      stages_(site.tiling.stages) {}

int64_t Ring::bytes_before(size_t operand, bool resident) const {
  int64_t bytes = 0;
  for (size_t before = 0; before < operand; ++before) {
    if (is_resident(before) == resident) bytes += slice_bytes(operands_[before].type, operands_[before].rows);
  }
  return bytes;
}

Index Ring::start_of(size_t operand, const Index& slice) const {
  if (is_resident(operand)) return bytes_before(operand, true);
  return slice % stages_ * stage_bytes() + (resident_bytes() + bytes_before(operand, false));
}

std::string Ring::address_of(size_t operand, const Index& row) const {
  return "shared + " + printer_.print(start_of(operand, slice()) + row * kPanelRowBytes);
}

void Ring::start_copies(size_t operand, const Index& slice, std::vector<Computed>& computed) {
  constexpr int64_t kVectorsInRow = kPanelRowBytes / kVectorBytes;
  const auto& [type, rows, kind, element] = operands_[operand];
  const auto lanes = kVectorBytes / static_cast<int64_t>(size_of(type));
  const Index thread = thread_of(site_);
  const std::string own = out_.define("auto", formatted("shared + place_in_panel<{}>(thread / 8, thread % 8) + {}",
                                                        element_type(type), printer_.print(start_of(operand, slice))));
  for (int64_t first = 0; first < rows; first += site_.launch.threads / kVectorsInRow) {
    for (int64_t panel = 0; panel < kSliceDepth / lanes / kVectorsInRow; ++panel) {
      std::vector<Expr> elements;
      for (int64_t lane = 0; lane < lanes; ++lane) {
        const Index run = thread % kVectorsInRow + panel * kVectorsInRow;
        elements.push_back(element(slice, thread / kVectorsInRow + first, {run, lanes, lane}));
      }
      const std::string address = formatted("{} + {}", own, (panel * rows + first) * kPanelRowBytes);
      if (const std::optional<std::string> source = printer_.print_copy_source(elements, type)) {
        out_.line("start_copy({}, {});", address, *source);
      } else {
        printer_.load_all(elements);
        computed.push_back({address, type, std::move(elements)});
      }
    }
  }
}

void Ring::store(const std::vector<Computed>& vectors) {
  for (const Computed& vector : vectors) {
    const std::string values = joined(vector.elements, ", ", [&](const Expr& element) {
      return vector.type == DType::F16 ? printer_.print_float16(element) : printer_.print(element);
    });
    out_.line("store(({}*)({}), {});", element_type(vector.type), vector.address, values);
  }
}

void Ring::fill(const Size& blocks) {
  for (const bool constants : {true, false}) {
    if (!constants) output_.await_sources(blocks);
    std::vector<Computed> computed;
    for (int64_t slice = 0; slice < stages_ - 1; ++slice) {
      for (size_t operand = 0; operand < operands_.size() && slice < slices_.bound(); ++operand) {
        const bool is_constant = operands_[operand].kind == StagedOperand::Kind::Constant;
        if (is_constant == constants && (slice == 0 || !is_resident(operand))) start_copies(operand, slice, computed);
      }
      if (!constants) out_.line("end_copy_group();");
    }
    store(computed);
  }
}

// The barrier makes this trip's stage whole, and frees the last trip's for the slice that is furthest ahead.
void Ring::loop(const std::function<void()>& start, const std::function<void()>& finish) {
  const auto write_trip = [&] {
    out_.line("await_copies<{}>();", stages_ - 2);
    out_.line("{}::publish();", product_);
    out_.line("sync_block();");
    start();
    if (slices_.bound() >= stages_) {
      const Index ahead = slice() + (stages_ - 1);
      printer_.when(in_range(ahead, slices_), [&] {
        std::vector<Computed> computed;
        for (size_t operand = 0; operand < operands_.size(); ++operand) {
          if (!is_resident(operand)) start_copies(operand, ahead, computed);
        }
        store(computed);
      });
    }
    out_.line("end_copy_group();");
    finish();
  };
  out_.block("", [&] { printer_.unrolled_loop(kInnerAxis, slices_, site_.tiling.unroll, write_trip); });
  // Where sizes are chosen at run time, more may have been started than were used.
  if (!slices_.is_constant()) out_.line("await_copies<0>();");
}

}  // namespace camber::codegen::gpu
