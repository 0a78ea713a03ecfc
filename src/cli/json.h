// The program's JSON. Bytes of a name that are not UTF-8 are printed as U+FFFD, so the output is always valid.
#pragma once

#include "artifact/reader.h"
#include "compiler/onnx/describe.h"
#include "runtime/device.h"
#include "tools/bench/bench.h"
#include "tools/diff/report.h"

namespace camber::cli {

void print_json(const OnnxDescription& model);
void print_json(const Artifact& artifact);
void print_json(const BenchReport& report);
void print_json(const diff::Report& report);
void print_json(const std::vector<std::shared_ptr<const Device>>& devices);

// Quoted and escaped.
std::string json_string(const std::string& text);

// A scalar or nested lists, as float64 if any number is written as one, and otherwise as 64-bit integers.
Tensor parse_json_tensor(const std::string& text);

// The launches' medians laid end to end, in Chrome's trace event format.
std::string trace_of(const std::vector<LaunchProfile>& profile);

}  // namespace camber::cli
