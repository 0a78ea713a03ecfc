#include "tools/diff/page.h"

#include <algorithm>

#include "tools/diff/page_style.h"
#include "tools/diff/plot.h"

namespace camber::diff {
namespace {

// Everything that comes from a file or its name passes through here.
std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? formatted("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

std::string code(std::string_view text) { return "<code>" + escaped(text) + "</code>"; }

const char* tone_of(bool passed) { return passed ? "pass" : "fail"; }

std::string mark(bool passed) {
  return formatted(R"(<span class="mark {}">{}</span>)", tone_of(passed), passed ? "ok" : "FAIL");
}

std::string key(std::string_view style, std::string_view label) {
  return formatted(R"( <span class="key {}">{}</span>)", style, label);
}

std::string non_finite_key(const Trace& trace) {
  return std::ranges::any_of(trace, &Range::has_non_finite) ? key("nan", "NaN or infinity") : "";
}

std::string figure(const std::string& title, std::string_view unit, const std::string& keys, const std::string& plot) {
  return formatted("<figure><figcaption><b>{}</b>{}{}</figcaption>{}</figure>\n", title,
                   unit.empty() ? "" : formatted(" ({})", unit), keys, plot);
}

std::string values_figure(const Timeline& frames, const std::string& title, std::string_view unit,
                          const Values& values) {
  const std::string in_a = non_finite_key(values.a);
  return figure(title, unit, key("a", "A") + key("b", "B") + (in_a.empty() ? non_finite_key(values.b) : in_a),
                values_plot(frames, values));
}

std::string side_line(std::string_view letter, const Side& side) {
  return formatted(R"(<p><b>{}</b> {} <span class="dim">{}, {}</span></p>)", letter, code(side.path),
                   counted(side.frames, "frame"), side.has_ids ? "with ids" : "counted from 0");
}

std::string header_of(const Report& report) {
  std::string remarks;
  for (const std::string& gap : report.gaps) remarks += formatted("<li>{} {}</li>", mark(false), escaped(gap));
  for (const std::string& note : report.notes) remarks += formatted("<li>{}</li>", escaped(note));
  if (!report.ignored.empty()) remarks += formatted("<li>not compared: {}</li>", joined(report.ignored, ", ", code));
  return formatted(R"(<header class="{}"><h1>{}</h1><p class="lead">{}</p>{}{}{}</header>)", tone_of(report.passed()),
                   report.passed() ? "Match" : "Mismatch", escaped(verdict_of(report)), side_line("A", report.a),
                   side_line("B", report.b), remarks.empty() ? "" : "<ul>" + remarks + "</ul>");
}

using Facts = std::vector<std::pair<std::string, std::string>>;

std::string fact_in(const Facts& facts, const std::string& name) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  return found == facts.end() ? "" : found->second;
}

// In A's order, with each name that only B has after the one that it follows there.
std::vector<std::string> names_of_either(const Facts& a, const Facts& b) {
  std::vector<std::string> names;
  for (const auto& fact : a) names.push_back(fact.first);
  auto next = names.begin();
  for (const auto& fact : b) {
    const auto known = std::ranges::find(names, fact.first);
    next = (known != names.end() ? known : names.insert(next, fact.first)) + 1;
  }
  return names;
}

std::string models_section(const Report& report) {
  const Facts& a = report.a.facts;
  const Facts& b = report.b.facts;
  std::string rows;
  for (const std::string& name : names_of_either(a, b)) {
    const auto cell = [&](const Facts& facts) {
      return fact_in(facts, name).empty() ? "–" : code(fact_in(facts, name));
    };
    const bool differs = !a.empty() && !b.empty() && fact_in(a, name) != fact_in(b, name);
    rows += formatted("<tr{}><th>{}</th><td>{}</td><td>{}</td></tr>\n", differs ? R"( class="differs")" : "",
                      escaped(name), cell(a), cell(b));
  }
  const char* remark = a.empty() && b.empty() ? "Neither recording says which model made it."
                       : a.empty()            ? "A does not say which model made it."
                       : b.empty()            ? "B does not say which model made it."
                                              : "What differs is marked.";
  return formatted(
      R"(<section id="models"><h2>Models</h2>{}<p class="dim"><small>{}</small></p></section>)",
      rows.empty() ? "" : R"(<table class="facts"><tr><th></th><th>A</th><th>B</th></tr>)" + rows + "</table>", remark);
}

std::string base64_of(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - start);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < count ? static_cast<uint8_t>(bytes[start + i]) : 0U);
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string stills_section(const std::vector<Still>& stills) {
  std::string figures;
  for (const auto& [frame, difference, png] : stills) {
    figures += formatted(R"(<figure><img alt="Both paths on frame {0}" src="data:image/png;base64,{1}">)"
                         "<figcaption><b>Frame {0}</b>: {2}</figcaption></figure>\n",
                         frame, base64_of(png), escaped(difference));
  }
  return formatted(R"(<section id="frames"><h2>Where the paths differ most{}</h2>{}</section>)",
                   stills.empty() ? "" : key("path-a", "A") + key("path-b", "B"),
                   stills.empty() ? "<p>The paths are the same in every frame.</p>"
                                  : R"(<div class="stills">)" + figures + "</div>");
}

// The curvatures and accelerations, which are what a driver would feel.
std::string driving_section(const Report& report) {
  std::string commanded;
  std::string implied;
  for (const Output& output : report.outputs) {
    if (output.problem || output.name.ends_with("_stds")) continue;
    const bool is_command = output.shape.empty() && (output.unit == "1/m" || output.unit == "m/s²");
    const auto add = [&](std::string_view what, std::string_view unit, const Difference& difference) {
      (is_command ? commanded : implied) +=
          formatted("<div><small>{}</small><b>{}</b><small>typically {}</small><small>{}</small></div>", what,
                    amount_text(difference.largest, unit), amount_text(difference.typical), escaped(output.name));
    };
    if (is_command) add(output.unit == "1/m" ? "curvature" : "acceleration", output.unit, output.difference);
    for (const Quantity& quantity : output.quantities) {
      if (quantity.values) add(quantity.name, quantity.unit, quantity.difference);
    }
  }
  if (commanded.empty() && implied.empty()) return "";
  return formatted(
      R"(<section><h2>Largest differences in what the car is asked to do</h2><div class="tiles">{}{}</div>)"
      "</section>\n",
      commanded, implied);
}

std::string table_row(const Output& output, size_t number) {
  const std::string name =
      output.worst ? formatted(R"(<a href="#o{}">{}</a>)", number, code(output.name)) : code(output.name);
  const std::string start = formatted(R"(<tr><td>{}</td><td class="name">{}</td>)", mark(output.passed()), name);
  if (output.problem) return start + formatted(R"(<td class="name" colspan="6">{}</td></tr>)", *output.problem);
  return start + formatted(R"(<td>{}</td><td class="wide">{}</td><td class="wide">{}</td><td>{}</td>)"
                           R"(<td class="wide">{}</td><td class="strip wide">{}</td></tr>)",
                           amount_text(output.difference.largest, output.unit),
                           amount_text(output.difference.typical, output.unit), tolerance_text(output.tolerance),
                           output.first_frame_past ? formatted("{}", *output.first_frame_past) : "–",
                           output.frames_past, past_strip(output));
}

std::string table_section(const Report& report) {
  std::string rows;
  for (size_t number = 0; number < report.outputs.size(); ++number) {
    rows += table_row(report.outputs[number], number) + "\n";
  }
  return R"(<section><div class="scroll"><table><tr><th></th><th class="name">Output, worst first</th><th>Largest</th>)"
         R"(<th class="wide">Typical</th><th class="wide">Tolerance</th><th>First past</th>)"
         R"(<th class="wide">Frames past</th><th class="name wide">When</th></tr>)" +
         rows + "</table></div></section>\n";
}

std::string quantity_figure(const Timeline& frames, const Quantity& quantity) {
  const Difference& difference = quantity.difference;
  const std::string sizes = formatted(R"( <span class="dim">largest {}, typical {}</span>)",
                                      amount_text(difference.largest), amount_text(difference.typical));
  return figure("Difference in " + quantity.name, quantity.unit, sizes + non_finite_key(difference.trace),
                difference_plot(frames, difference));
}

std::string plots_of(const Timeline& frames, const Output& output) {
  const WorstValue& worst = *output.worst;
  const bool has_parts = output.unit.empty() && !worst.unit.empty();
  std::string keys = key("edge", "tolerance") + (output.passed() ? "" : key("past", "past it"));
  std::string plots = figure(output.shape.empty() ? "Difference" : "Largest difference in each frame",
                             has_parts ? "mixed units" : output.unit, keys + non_finite_key(output.difference.trace),
                             difference_plot(frames, output));
  if (output.values) {
    const std::string title = output.shape.empty() ? "Value" : "Value of " + to_string(worst.position);
    plots += values_figure(frames, title, worst.unit, *output.values);
  }
  std::string parts;
  for (const Quantity& quantity : output.quantities) {
    (quantity.values ? plots : parts) += quantity_figure(frames, quantity);
    if (quantity.values) plots += values_figure(frames, "Value of " + quantity.name, quantity.unit, *quantity.values);
  }
  if (!parts.empty()) parts = R"(<details><summary>By unit</summary><div class="plots">)" + parts + "</div></details>";
  return formatted(R"(<p class="dim">Tolerance {}; {}.</p><div class="plots">{}</div>{})",
                   tolerance_text(output.tolerance), worst_text(output), plots, parts);
}

std::string output_section(const Timeline& frames, const Output& output, size_t number) {
  if (!output.worst) return "";
  std::string gist = formatted("largest {}, typical {}", amount_text(output.difference.largest, output.unit),
                               amount_text(output.difference.typical, output.unit));
  if (output.frames_past > 0) gist += formatted(", {} past the tolerance", counted(output.frames_past, "frame"));
  constexpr size_t kAlwaysOpen = 3;
  return formatted(R"(<details id="o{}"{}><summary>{}{} <span class="dim">{}</span></summary>{}</details>)", number,
                   !output.passed() || number < kAlwaysOpen ? " open" : "", mark(output.passed()), code(output.name),
                   gist, plots_of(frames, output));
}

}  // namespace

std::string page_of(const Report& report, const std::optional<std::vector<Still>>& stills) {
  std::string page = formatted(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{}: {} and {}</title><style>{}</style></head><body>
)",
      report.passed() ? "Match" : "Mismatch", escaped(report.a.path), escaped(report.b.path), kPageStyle);
  page += header_of(report) + models_section(report) + driving_section(report);
  page += (stills ? stills_section(*stills) : "") + table_section(report);
  for (size_t number = 0; number < report.outputs.size(); ++number) {
    page += output_section(report.frames, report.outputs[number], number) + "\n";
  }
  return page +
         R"(<p class="dim"><small>A frame's difference is its largest, and the typical one is their median. A line )"
         "spans the least and the greatest value of the frames under it, so no spike is lost. The green band runs from "
         "the tolerance of a value of zero to that of A's largest. Lateral acceleration is curvature times the square "
         "of the plan's speed. What the plan implies is at the default delays, without smoothing; a model with an "
         "action head may steer by that instead.</small></p>"
         "</body></html>\n";
}

}  // namespace camber::diff
