#include <nanobind/stl/filesystem.h>

#include "job.h"
#include "keywords.h"
#include "tank/tree/push.h"
#include "tank/upkeep.h"
#include "tools/tank/publish.h"
#include "tools/tank/store.h"

namespace camber::python {
namespace {

tank::Selector selector_in(const Keywords& keywords) {
  tank::Selector selector;
  keywords.read("name", selector.name).read("version", selector.version).read("variant", selector.variant);
  return selector;
}

StoreRequest store_request_in(const Keywords& keywords) {
  StoreRequest request;
  keywords.read("source", request.source)
      .read("cache", request.cache)
      .read("layout", request.layout)
      .read("selector_version", request.selector_version)
      .read("trust", request.trusted_keys)
      .read("device", request.device)
      .read("target", request.target)
      .read("offline", request.network.offline)
      .read("allow_host", request.network.allowed_hosts)
      .read("timeout", request.network.timeout)
      .read("retries", request.network.retries)
      .read("connections", request.network.connections);
  return request;
}

// The fields that an Entry and a Pulled share.
nb::dict describe(const tank::Offer& offer, const std::string& layout, const std::string& source) {
  nb::dict fields = to_python(Properties{{"name", offer.id.name},
                                         {"version", offer.id.version},
                                         {"variant", offer.id.variant},
                                         {"layout", layout},
                                         {"source", source}});
  fields["meta"] = to_python(offer.meta);
  return fields;
}

nb::dict describe(const Pulled& pulled) {
  const tank::Record& record = pulled.record;
  nb::dict files;
  for (const auto& [name, path] : pulled.files) files[to_python(name)] = path;
  nb::dict fields = describe(record.offer, record.query.layout, record.query.source);
  fields["path"] = pulled.path;
  fields["files"] = files;
  fields["details"] = to_python(record.contents.details);
  return fields;
}

PullRequest pull_request_in(const Keywords& keywords) {
  PullRequest request = {
      .store = store_request_in(keywords), .wanted = selector_in(keywords), .model = model_request_in(keywords)};
  keywords.read("update", request.update)
      .read("force", request.force)
      .read("frontend", request.frontend)
      .read("batch_size", request.batch_size)
      .read("dynamic", request.is_dynamic)
      .read("tuned", request.tuned)
      .read("sha256", request.sha256)
      .read("late_fallback", request.has_late_fallback);
  return request;
}

nb::object pull(const nb::dict& options, nb::handle watcher) {
  const PullRequest request = pull_request_in(Keywords(options));
  std::optional<Pulled> pulled;
  run_job(watcher, [&](const Observer& observer) { pulled = pull_entry(request, observer); });
  return pulled ? nb::object(describe(*pulled)) : nb::none();
}

nb::dict make(const nb::dict& options, nb::handle watcher) {
  const PullRequest request = pull_request_in(Keywords(options));
  Pulled pulled;
  run_job(watcher, [&](const Observer& observer) { pulled = make_entry(request, observer); });
  return describe(pulled);
}

nb::list list(const nb::dict& options, nb::handle watcher) {
  const Keywords keywords(options);
  const StoreRequest request = store_request_in(keywords);
  const std::string version = selector_in(keywords).version;
  std::vector<tank::Row> rows;
  run_job(watcher, [&](const Observer& observer) { rows = list_entries(request, version, observer); });

  nb::list entries;
  for (const tank::Row& row : rows) {
    nb::dict fields = describe(row.offer, row.layout, row.source);
    fields["latest"] = row.is_latest;
    fields["download_size"] = row.download_size;
    fields["runs_here"] = !row.obstacle;
    fields["why_not"] = row.obstacle ? nb::object(to_python(*row.obstacle)) : nb::none();
    fields["state"] = to_python(name_of(row.state));
    fields["pinned"] = row.is_pinned;
    fields["path"] = row.path;
    fields["yanked"] = row.is_yanked;
    fields["previous"] = row.previous ? nb::object(to_python(*row.previous)) : nb::none();
    entries.append(fields);
  }
  return entries;
}

nb::str push(const nb::dict& options, nb::handle watcher) {
  const Keywords keywords(options);
  PushRequest request = {selector_in(keywords), model_request_in(keywords)};
  keywords.read("to", request.folder)
      .read("meta", request.meta)
      .read("meta_from", request.catalogue)
      .read("bundle", request.bundle)
      .read("golden", request.golden)
      .read("artifacts", request.artifacts)
      .read("sign", request.key)
      .read("replace", request.may_replace);
  std::string version;
  run_job(watcher, [&](const Observer& observer) { version = push_entry(request, observer); });
  return to_python(version);
}

void yank(const nb::dict& options, nb::handle watcher) {
  const Keywords keywords(options);
  const tank::Selector entry = selector_in(keywords);
  Path folder;
  bool undo = false;
  keywords.read("folder", folder).read("undo", undo);
  run_job(watcher, [&](const Observer& observer) { tank::yank(entry, folder, undo, observer); });
}

using Upkeep = std::function<void(const tank::Cache& cache, const tank::Selector& selector)>;

void run_upkeep(const nb::dict& options, nb::handle watcher, const Upkeep& upkeep) {
  const Keywords keywords(options);
  const std::optional<Path> folder = store_request_in(keywords).cache;
  const tank::Selector selector = selector_in(keywords);
  run_job(watcher, [&](const Observer& observer) { upkeep({folder, observer}, selector); });
}

std::vector<Path> verify(const nb::dict& options, nb::handle watcher) {
  std::vector<Path> damaged;
  run_upkeep(options, watcher, [&](const tank::Cache& cache, const tank::Selector& selector) {
    for (const tank::Finding& finding : tank::verify(cache, selector)) {
      damaged.insert(damaged.end(), finding.damaged.begin(), finding.damaged.end());
    }
  });
  return damaged;
}

Path roll_back(const nb::dict& options, nb::handle watcher) {
  Path path;
  run_upkeep(options, watcher, [&](const tank::Cache& cache, const tank::Selector& selector) {
    path = cache.path_of(tank::roll_back(cache, selector).front());
  });
  return path;
}

void collect_garbage(const nb::dict& options, nb::handle watcher) {
  bool all = false;
  Keywords(options).read("all", all);
  run_upkeep(options, watcher,
             [&](const tank::Cache& cache, const tank::Selector&) { tank::collect_garbage(cache, all); });
}

}  // namespace

void bind_tank(nb::module_& module) {
  const auto bind_upkeep = [&](const char* name, const Upkeep& upkeep) {
    module.def(name, [upkeep](const nb::dict& options, nb::handle watcher) { run_upkeep(options, watcher, upkeep); });
  };
  module.def("pull", pull);
  module.def("make_entry", make);
  module.def("yank", yank);
  module.def("rollback", roll_back);
  module.def("list_entries", list);
  module.def("push", push);
  module.def("verify", verify);
  module.def("gc", collect_garbage);
  bind_upkeep("pin", tank::pin);
  bind_upkeep("unpin", tank::unpin);
  bind_upkeep("remove", tank::remove_entries);
}

}  // namespace camber::python
