#include "cli/full/recording.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cmath>

#include "cli/json.h"
#include "io/arrays/npz.h"

namespace camber::cli {
namespace {

using openpilot::Result;

// Steps take the place of the leading 1.
Shape row_shape(const TensorSpec& field) {
  const bool has_batch = !field.shape.empty() && field.shape.front() == 1;
  return {field.shape.begin() + (has_batch ? 1 : 0), field.shape.end()};
}

// An .npz holds each array whole, so each field grows in a temporary file of its own until the end.
class NpzRecording final : public Recording {
 public:
  explicit NpzRecording(Path path) : path_(std::move(path)) {}

  void add(const Result& result) override {
    if (rows_++ == 0) open_columns(result);
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (!columns_[i].file.write(result.fields()[i].bytes)) fail_to_spool();
    }
  }

  void commit() override {
    std::vector<StreamedArray> arrays;
    for (const Column& column : columns_) {
      Shape shape = row_shape(column.field);
      shape.insert(shape.begin(), rows_);
      arrays.push_back(
          {column.field.name, column.field.dtype, shape, std::bind_front(read_back, std::cref(column.file))});
    }
    write_streamed_npz(path_, arrays, comment_);
  }

  void describe(const diff::Provenance& provenance) override { comment_ = provenance.text(); }

 private:
  struct Column {
    TensorSpec field;
    Descriptor file;
  };

  [[noreturn]] static void fail_to_spool() {
    fail(ErrorKind::Environment, "cannot use a temporary file: {}; TMPDIR says where those go", errno_text());
  }

  static void read_back(const Descriptor& file, const StreamedArray::Sink& sink) {
    std::vector<std::byte> block(size_t{1} << 18);
    for (off_t offset = 0;;) {
      const ssize_t count = pread(file.number(), block.data(), block.size(), offset);
      if (count < 0) fail_to_spool();
      if (count == 0) return;
      sink(std::span(block).first(count));
      offset += count;
    }
  }

  // The folder goes at once and the open files outlive it, so even a killed process leaves nothing behind.
  void open_columns(const Result& result) {
    const TemporaryFolder folder;
    for (const Result::Field& field : result.fields()) {
      const Path name = folder.path() / std::to_string(columns_.size());
      columns_.push_back({field.spec, Descriptor(open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600))});
      if (!columns_.back().file) fail_to_spool();
    }
  }

  Path path_;
  std::vector<Column> columns_;
  int64_t rows_ = 0;
  std::string comment_;
};

// The shortest text that reads back as the same number. JSON has no infinity or NaN.
template <class Number>
void append_number(std::string& line, Number number) {
  if constexpr (std::is_same_v<Number, Half>) {
    append_number(line, static_cast<float>(number));
  } else if (std::isfinite(number)) {
    std::array<char, 32> text = {};
    const std::string_view digits(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
    line += digits;
    if (std::is_floating_point_v<Number> && digits.find_first_of(".e") == std::string_view::npos) line += ".0";
  } else {
    line += "null";
  }
}

// Nested lists of the elements from `next` on, which moves past them.
void append_array(std::string& line, DType dtype, std::span<const int64_t> shape, const std::byte*& next) {
  if (!shape.empty()) {
    line += '[';
    for (int64_t i = 0; i < shape.front(); ++i) {
      if (i > 0) line += ',';
      append_array(line, dtype, shape.subspan(1), next);
    }
    line += ']';
  } else if (dtype == DType::Bool) {
    line += *next++ == std::byte{0} ? "false" : "true";
  } else {
    with_storage_type(dtype, [&](auto element) {
      std::memcpy(static_cast<void*>(&element), next, sizeof element);
      next += sizeof element;
      append_number(line, element);
    });
  }
}

class JsonLinesRecording final : public Recording {
 public:
  explicit JsonLinesRecording(const Path& path) : file_(path) {}

  void add(const Result& result) override {
    std::string line;
    for (const auto& [field, bytes] : result.fields()) {
      line += (line.empty() ? "{" : ",") + json_string(field.name) + ":";
      const std::byte* elements = bytes.data();
      append_array(line, field.dtype, row_shape(field), elements);
    }
    file_.write(line + "}\n");
  }

  void commit() override { file_.commit(); }

 private:
  AtomicFile file_;
};

}  // namespace

std::unique_ptr<Recording> start_recording(const Path& path) {
  if (path.extension() == ".npz") return std::make_unique<NpzRecording>(path);
  if (path.extension() == ".jsonl") return std::make_unique<JsonLinesRecording>(path);
  reject("the output's name must end in .npz or .jsonl, and {} does not", quoted_path(path));
}

}  // namespace camber::cli
