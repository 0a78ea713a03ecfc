#include "tools/diff/diff.h"

#include <algorithm>
#include <charconv>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drive_flags.h"
#include "cli/json.h"
#include "cli/published_recording.h"
#include "tools/diff/page.h"

namespace camber::cli {
namespace {

diff::OwnTolerance parse_tolerance(const std::string& text) {
  const size_t equals = text.rfind('=');
  const auto number = [&](std::string_view digits) {
    double value = 0;
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (equals == std::string::npos || error != std::errc() || stop != digits.data() + digits.size()) {
      reject("--tolerance takes OUTPUT=ATOL or OUTPUT=ATOL,RTOL, not {}", in_quotes(text));
    }
    return value;
  };
  const std::string_view terms = std::string_view(text).substr(equals + 1);
  const size_t comma = terms.find(',');
  return {text.substr(0, equals),
          {number(terms.substr(0, comma)), comma == std::string_view::npos ? 0 : number(terms.substr(comma + 1))}};
}

void print_outputs(const diff::Report& report) {
  using diff::amount_text;
  std::vector<std::vector<std::string>> rows = {
      {"", "output", "largest", "typical", "unit", "tolerance", "first past", "frames past"}};
  for (const diff::Output& output : report.outputs) {
    auto& row = rows.emplace_back(std::vector<std::string>{output.passed() ? "ok" : "FAIL", printable(output.name)});
    if (output.problem) continue;
    row.insert(row.end(), {amount_text(output.difference.largest), amount_text(output.difference.typical), output.unit,
                           diff::tolerance_text(output.tolerance)});
    if (output.first_frame_past) {
      row.insert(row.end(), {std::to_string(*output.first_frame_past), std::to_string(output.frames_past)});
    }
    for (const auto& [name, unit, difference, values] : output.quantities) {
      if (!output.worst || (!values && output.passed())) continue;
      rows.push_back({"", "  " + name, amount_text(difference.largest), amount_text(difference.typical), unit});
    }
  }
  print_table("<<>><<>>", rows);
}

void print_report(const diff::Report& report) {
  print_outputs(report);
  for (const diff::Output& output : report.outputs) {
    if (!output.passed())
      print_line("{}: {}", in_quotes(output.name), output.problem ? *output.problem : worst_text(output));
  }
  for (const std::string& gap : report.gaps) print_line("{} (--allow-missing accepts this)", gap);
  print_line("{}: {}", report.passed() ? "match" : "mismatch", verdict_of(report));
}

class Diff final : public Command {
 public:
  std::vector<Option> options() override {
    return drive_.added_to(
        {{"A.npz", "", &a_, "The reference: a recording, or a route for what the car's own model published",
          Use::Required},
         {"B.npz", "", &b_, "The recording to judge against it", Use::Required},
         {"--atol", "A", &options_.tolerance.atol, "Allow each float a difference of A + R * |the reference|"},
         {"--rtol", "R", &options_.tolerance.rtol, "Both default to 1e-4"},
         {"--tolerance", "OUTPUT=A[,R]", &tolerances_, "An output's own tolerance, even for integers and bools"},
         {"--only", "OUTPUT", &options_.only, "Compare only these; a name may have wildcards"},
         {"--ignore", "OUTPUT", &options_.ignore, "Leave these out"},
         {"--allow-missing", "", &options_.allow_missing, "Never fail for frames or outputs that one file lacks"},
         {"--by-row", "", &options_.by_row, "Pair the rows in order, whatever their frame ids"},
         {"--json", "", &json_, "Print JSON"},
         {"--html", "OUT.html", &html_, "Also write a page of plots"},
         {"--video", "VIDEO", &drive_.video, "Show on the page the frames of this video or route that differ most"}});
  }

  ExitStatus run() override {
    std::ranges::transform(tolerances_, std::back_inserter(options_.own_tolerances), parse_tolerance);
    if (!drive_.video.empty() && !html_) reject("--video needs --html");
    if (drive_.video.empty() && drive_.describes_camera()) reject("--focal, --calib and --camera-height need --video");
    if (html_) check_output_path(*html_, std::vector{a_, b_});
    options_.with_values = html_.has_value();
    ProgressBar bar(std::chrono::seconds(1));
    options_.progress = [&](int done, int total) { bar.update("comparing", done, total); };
    const diff::Report report = compare();
    std::ranges::for_each(report.notes, note);
    if (json_) {
      print_json(report);
    } else {
      print_report(report);
    }
    return report.passed() ? ExitStatus::Success : ExitStatus::Mismatch;
  }

 private:
  diff::Report compare() const {
    const std::unique_ptr<PublishedRecording> a = record_published(a_, b_);
    const std::unique_ptr<PublishedRecording> route_b = a ? nullptr : record_published(b_, a_);
    const PublishedRecording* route = a ? a.get() : route_b.get();
    if (route == nullptr) return with_page(diff::compare_recordings(a_, b_, options_), a_, b_);
    if (html_) check_output_path(*html_, route->logs);
    diff::Options options = options_;
    options.ignore.insert(options.ignore.end(), route->unpublished.begin(), route->unpublished.end());
    const Path& a_file = a ? route->path : a_;
    const Path& b_file = a ? b_ : route->path;
    diff::Report report = diff::compare_recordings(a_file, b_file, options);
    diff::Side& car = a ? report.a : report.b;
    car.path = (a ? a_ : b_).string();
    car.facts = {{"Artifact", "the car's own model, as its logs have it"}};
    report.notes.insert(report.notes.begin(), route->notes.begin(), route->notes.end());
    return with_page(std::move(report), a_file, b_file);
  }

  diff::Report with_page(diff::Report report, const Path& a, const Path& b) const {
    if (!html_) return report;
    std::optional<std::vector<diff::Still>> stills;
    if (!drive_.video.empty()) stills = draw_stills(drive_, a, b, options_.by_row, *html_);
    write_file(*html_, bytes_of(diff::page_of(report, stills)));
    return report;
  }

  Path a_;
  Path b_;
  std::vector<std::string> tolerances_;
  bool json_ = false;
  std::optional<Path> html_;
  DriveFlags drive_;
  diff::Options options_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<Diff>(); }

}  // namespace camber::cli
