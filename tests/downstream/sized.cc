// Steps the tests' filter_model, compiled for up to eight rows, through both interfaces.
#include <camber/camber.hpp>
#include <vector>

#include "require.h"

int main(int count, char** words) {
  REQUIRE(count == 2)
  camber::Session session(words[1]);
  const camber_tensor* first = camber_model_input(session.model(), 0);
  REQUIRE(first->least_shape[0] == 0 && first->shape[0] == 8)

  const std::vector<float> a = {1, -2, 3, -4, 5, -6};
  const std::array<int64_t, 2> sizes = {2, 3};
  const camber_shape shape = camber::shape(sizes);
  const std::vector<size_t> needed = session.output_sizes({shape, shape});
  REQUIRE(needed[0] == 24 && needed[1] >= 24)
  std::vector<float> sum(6);
  std::vector<float> kept(24, 9);
  session.step_sized({camber::input(a), camber::input(a)}, {shape, shape}, {camber::output(sum), camber::output(kept)});
  REQUIRE(session.output_shape(0)[0] == 2 && session.output_shape(1)[0] == 3)
  REQUIRE(sum[5] == -12 && kept[2] == 10 && kept[3] == 9)

  const std::array<int64_t, 2> too_many = {9, 3};
  const std::array shapes = {shape, camber::shape(too_many)};
  const std::array inputs = {camber::input(a), camber::input(a)};
  const std::array outputs = {camber::output(sum), camber::output(kept)};
  REQUIRE(camber_session_step_sized(session.handle(), inputs.data(), shapes.data(), 2, outputs.data(), 2) ==
          CAMBER_BAD_INPUT)
  REQUIRE(session.output_shape(0)[0] == 2)

  std::vector<float> whole(24, -1);
  whole[23] = 1;
  sum.resize(24);
  session.step({camber::input(whole), camber::input(whole)}, {camber::output(sum), camber::output(kept)});
  REQUIRE(session.output_shape(0)[0] == 8 && kept[0] == 2 && kept[1] == 0 && kept[23] == 0)

  const std::vector<float> ones(6, 1);
  const camber_bound_input named_a = camber::input("a", a, shape);
  const camber_bound_input named_b = camber::input("b", ones, shape);
  session.run({named_b, named_a}, {camber::output("kept", kept)});
  REQUIRE(session.output_shape("kept")[0] == 3 && kept[2] == 6 && session.output("sum").shape[0] == 8)
  session.run({camber::input("a", whole), camber::input("b", whole)}, {camber::output("sum", sum)});
  REQUIRE(session.output_shape("sum")[0] == 8 && sum[23] == 2 && kept[0] == 2 && kept[1] == 4)
  std::vector<int32_t> integers(24);
  REFUSED(session.run({named_a}, {}), "the input 'b' is missing")
  REFUSED(session.run({named_a, named_b, named_a}, {}), "the input 'a' is given twice")
  REFUSED(session.run({named_a, named_b}, {camber::output("total", sum)}), "no output 'total'; it has 'sum', 'kept'")
  REFUSED(session.run({named_a, named_b}, {camber::output("sum", integers)}), "holds int32")
  REFUSED(session.input("c"), "no input named c")
}
