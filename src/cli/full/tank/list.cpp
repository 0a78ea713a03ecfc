#include "cli/console.h"
#include "cli/full/tank/commands.h"
#include "cli/full/tank/flags.h"
#include "cli/full/tank/output.h"

namespace camber::cli {
namespace {

void print_rows(const std::vector<tank::Row>& rows, bool is_of_source) {
  std::vector<std::vector<std::string>> table = {
      {"name", "version", "variant", "state", is_of_source ? "download" : "source", "meta"}};
  for (const tank::Row& row : rows) {
    const auto& [name, version, variant] = row.offer.id;
    table.push_back(
        {printable(name), printable(version), printable(variant),
         formatted("{}{}{}{}", name_of(row.state), row.is_pinned ? ", pinned" : "", row.is_yanked ? ", yanked" : "",
                   row.obstacle ? ", does not run here" : ""),
         !is_of_source       ? printable(row.source)
         : row.download_size ? size_text(*row.download_size)
                             : "?",
         joined(row.offer.meta, " ", [](const auto& pair) { return printable(pair.first + "=" + pair.second); })});
  }
  print_table(is_of_source ? "<<<<><" : "<<<<<<", table);
  std::set<std::string> obstacles;
  for (const tank::Row& row : rows) {
    if (row.obstacle && obstacles.insert(*row.obstacle).second) note(*row.obstacle);
  }
}

class TankList final : public Command {
 public:
  std::vector<Option> options() override {
    return with_store_options(store_, as_json_,
                              {{"--version", "VERSION", &version_, "For shark: which to list (default nightly)"}});
  }

  ExitStatus run() override {
    const std::vector<tank::Row> rows = list_entries(store_, version_, {note});
    as_json_ ? print_json(rows) : print_rows(rows, store_.source.has_value());
    return ExitStatus::Success;
  }

 private:
  StoreRequest store_;
  std::string version_;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> tank_list_command() { return std::make_unique<TankList>(); }

}  // namespace camber::cli
