// Indented C-like source, with a memory of which values are already in scope.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fingerprint.h"
#include "base/format.h"

namespace camber::codegen {

class SourceWriter {
 public:
  explicit SourceWriter(int depth = 0) : depth_(depth), scopes_(1) {}

  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... arguments) {
    text_.append(2 * static_cast<size_t>(depth_), ' ');
    text_.append(formatted(pattern, std::forward<Args>(arguments)...)).append("\n");
  }

  // Writes `header { ... }` around whatever `body` writes.
  template <class Body>
  void block(const std::string& header, const Body& body, std::string_view after = "") {
    line("{}{}{{", header, header.empty() ? "" : " ");
    ++depth_;
    scopes_.emplace_back();
    body();
    scopes_.pop_back();
    --depth_;
    line("}}{}", after);
  }

  std::string fresh_name() { return formatted("v{}", names_++); }

  // Declares a constant and gives its name.
  std::string define(std::string_view type, const std::string& value) {
    std::string name = fresh_name();
    line("const {} {} = {};", type, name, value);
    return name;
  }

  // The spelling of `key` if it is in scope; otherwise what `write` returns, which stays in scope until the block ends.
  template <class Write>
  std::string once(const Fingerprint& key, const Write& write) {
    for (const auto& scope : scopes_) {
      if (const auto found = scope.find(key); found != scope.end()) return found->second;
    }
    std::string spelling = write();
    scopes_.back().emplace(key, spelling);
    return spelling;
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  int depth_;
  int names_ = 0;
  std::vector<std::map<Fingerprint, std::string>> scopes_;
};

}  // namespace camber::codegen
