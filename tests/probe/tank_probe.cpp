// Lets tests/e2e/tank/test_tank_sources.py reach what camber's own layout never needs: listings, and files of unknown
// hash.
//
//   tank_probe CACHE SOURCE PATH      fetches one file; or, if PATH ends in a slash, all that is listed under it
#include <iostream>

#include "tank/draft.h"

int main(int count, char** words) try {
  using namespace camber::tank;
  if (count != 4) camber::reject("usage: tank_probe CACHE SOURCE PATH");
  const std::string path = words[3];
  const Cache cache(words[1], {});
  Source source(words[2], {.retries = 2}, {});
  Draft draft(cache, {});
  draft.begin({}, true);  // so that a file fetched earlier does not stand in for the server's
  const std::vector<RemoteFile> files =
      path.ends_with('/') ? source.list(path, Depth::Everything).files : std::vector<RemoteFile>{{path, "file"}};
  std::cout << draft.lay_out(draft.fetch(source, files)).string();
} catch (const camber::Error& error) {
  std::cerr << error.what();
  return 3;
}
