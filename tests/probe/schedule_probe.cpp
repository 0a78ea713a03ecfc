// schedule_probe MODEL.onnx TARGET...: the first line of each schedule, at both precisions. It needs no toolchain.

#include <iostream>

#include "compiler/onnx/import.h"
#include "compiler/schedules.h"

int main(int argc, char** argv) {
  using namespace camber;
  const Model model = import_onnx(argv[1], {}, [](const std::string&) {});
  for (const Precision precision : {Precision::Exact, Precision::Fast}) {
    for_each_schedule(model, {.targets = {argv + 2, argv + argc}, .precision = precision},
                      [&](const ResolvedTarget& resolved, const codegen::Schedule& schedule) {
                        const std::string text = describe(schedule);
                        if (resolved.precision == precision)
                          std::cout << name_of(precision) << ' ' << text.substr(0, text.find('\n') + 1);
                      });
  }
}
