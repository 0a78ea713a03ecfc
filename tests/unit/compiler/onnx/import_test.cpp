#include "compiler/onnx/import.h"

#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "compiler/ir/interpreter.h"
#include "compiler/onnx/describe.h"
#include "compiler/onnx/limits.h"
#include "compiler/onnx/operators.h"

namespace camber::onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Protobuf messages are joined fields, so these few functions can spell a model.
std::string field(uint32_t number, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_string(number, bytes);
  return message;
}

std::string field(uint32_t number, int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(number, value);
  return message;
}

std::string node(const std::string& op, const std::vector<std::string>& inputs, const std::string& output,
                 const std::string& attributes = "") {
  const std::string arguments = joined(inputs, "", [](const std::string& name) { return field(1, name); });
  return field(1, arguments + field(2, output) + field(4, op) + attributes);
}

std::string integers(const std::string& name, const Shape& values) {
  const std::string list = joined(values, "", [](int64_t value) { return field(8, value); });
  return field(5, field(1, name) + field(20, 7) + list);
}

template <class T>
std::string weight(const std::string& name, DType dtype, const Shape& shape, const std::vector<T>& elements) {
  const std::string dims = joined(shape, "", [](int64_t extent) { return field(1, extent); });
  const std::string raw(SharedBytes::adopt(elements).text());
  return field(5, dims + field(2, static_cast<int64_t>(dtype)) + field(8, name) + field(9, raw));
}

// A float16 input x of shape [batch, sizes...], and an output y.
std::string model_of(const std::string& contents, const Shape& sizes = {2}) {
  const std::string dims = joined(sizes, "", [](int64_t size) { return field(1, field(1, size)); });
  const std::string type = field(1, field(1, 10) + field(2, field(1, field(2, "batch")) + dims));
  const std::string ports = field(11, field(1, "x") + field(2, type)) + field(12, field(1, "y"));
  return field(1, 10) + field(7, contents + ports) + field(8, field(2, 20)) + field(14, field(1, "k") + field(2, "v"));
}

class Import : public testing::Test {
 protected:
  Path save(const std::string& bytes) {
    const Path path = folder_.path() / "m.onnx";
    write_file(path, bytes_of(bytes));
    return path;
  }

  Model import(const std::string& bytes) {
    return import_onnx(save(bytes), {}, [](const std::string&) {});
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Import, KeepsFloat16WeightsAndWidensTheInterface) {
  const Model model =
      import(model_of(node("Add", {"x", "w"}, "y") + weight<Half>("w", DType::F16, {2}, {Half(1), Half(2)})));
  EXPECT_EQ(model.graph[1].as<ir::Constant>().data.dtype(), DType::F16);
  EXPECT_EQ(model.graph[2].origin, "y");
  const TensorSpec x = model.interface().inputs.at(0);
  EXPECT_EQ(std::tie(x.dtype, x.declared_dtype, x.shape), std::tuple(DType::F32, DType::F16, Shape{1, 2}));
  const Tensor given = Tensor::of<float>(DType::F32, {1, 2}, {10, 20});
  EXPECT_THAT(ir::interpret(model.graph, {given})[0].to_doubles(), ElementsAre(11, 22));
}

TEST_F(Import, RecordsItsSource) {
  const Source source = import(model_of(node("Relu", {"x"}, "y"))).sources.at(0);
  EXPECT_EQ(source.name, "m.onnx");
  EXPECT_EQ(source.sha256, "0d20a43be2dc75bd8c7998b755691853a93c2979086150d36fd36e5aeb684a9f");
  EXPECT_EQ(source.metadata, (Properties{{"k", "v"}}));
}

TEST_F(Import, DescribesAModelThatItCannotLower) {
  const OnnxDescription description = describe_onnx(save(model_of(node("Unheard", {"x"}, "y"), {3, -1})));
  EXPECT_EQ(description.inputs.at(0).dtype, "float16");
  EXPECT_EQ(to_string(description.inputs.at(0).shape.value()), "[batch,3,?]");
  EXPECT_FALSE(description.outputs.at(0).shape);
  EXPECT_EQ(description.opset, 20);
  EXPECT_EQ(description.node_count, 1);
}

TEST_F(Import, WorksOutAShapeFromALongChainListedBackwards) {
  constexpr int kLength = 30'000;
  std::string nodes = node("Reshape", {"x", formatted("s{}", kLength)}, "y");
  for (int i = kLength; i > 0; --i) nodes += node("Abs", {formatted("s{}", i - 1)}, formatted("s{}", i));
  const Model model = import(model_of(nodes + weight<int64_t>("s0", DType::I64, {3}, {1, -2, 1})));
  EXPECT_EQ(model.interface().outputs.at(0).shape, (Shape{1, 2, 1}));
}

TEST_F(Import, RefusesTooManyNodes) {
  const std::string nodes = joined(std::vector(kMaxNodes + 1, field(1, "")), "");
  EXPECT_THAT([&] { import(model_of(nodes)); }, testing::ThrowsMessage<Error>(HasSubstr("limit of 250000 nodes")));
}

TEST_F(Import, TakesDamageAsBadInput) {
  const std::string whole = model_of(
      node("Conv", {"x", "w"}, "a", integers("pads", {1, 1, 1, 1}) + integers("strides", {2, 1})) +
          node("MaxPool", {"a"}, "b", integers("kernel_shape", {2, 2})) + node("Reshape", {"b", "s"}, "y") +
          weight<float>("w", DType::F32, {1, 2, 1, 1}, {1, 2}) + weight<int64_t>("s", DType::I64, {2}, {1, -1}),
      {2, 4, 4});
  ASSERT_EQ(import(whole).interface().outputs.at(0).shape, (Shape{1, 10}));
  std::mt19937 random(1);
  int refused = 0;
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    std::string damaged = whole;
    damaged[offset] = static_cast<char>(random());
    try {
      import(damaged);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::BadInput) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(OperatorTable, IsWhatTheManualLists) {
  const std::string table = operator_table();
  const Path page = CAMBER_DOCS "/reference/operators.md";
  if (std::getenv("CAMBER_UPDATE_DOCS") != nullptr) write_file(page, bytes_of(table));
  EXPECT_EQ(map_file(page).text(), table) << "run this test with CAMBER_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace camber::onnx
