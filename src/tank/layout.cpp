#include "tank/layout.h"

namespace camber::tank {

void read_catalogue(const Cache& cache, Source& source, const std::string& path, Patience patience, bool may_be_stale,
                    const std::function<void(const std::string& text)>& parse) {
  const std::string location = source.whole_location_of(path);
  const std::optional<std::string> last = cache.recall(location);
  if (last && source.is_offline()) return parse(*last);
  try {
    const std::optional<std::string> text = source.read(path, last && may_be_stale ? Patience::Brief : patience);
    if (!text) {
      throw Unavailable(formatted("{} was not found", in_quotes(source.location_of(path))),
                        source.is_folder() ? ErrorKind::BadInput : ErrorKind::Environment);
    }
    parse(*text);
    cache.remember(location, *text);
  } catch (const Unavailable& failure) {
    if (!last || !may_be_stale) throw;
    cache.observer().note(formatted("{}; using the copy in the cache, which may be out of date", failure.what()));
    parse(*last);
  }
}

}  // namespace camber::tank
