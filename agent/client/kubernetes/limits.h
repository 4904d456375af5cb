#pragma once

#include "agent/base/units.h"

namespace barostat::client {

// For a reply, and for one line of a watch. etcd stores at most 1.5Mi an object, which JSON
// inflates.
constexpr Bytes kMaxReplySize = mebibytes(8);

struct Timing {
  Duration connect = 5s;   // the name, TCP and TLS
  Duration request = 10s;  // a whole call, or the headers of a watch
  // The server retries an eviction with a wrong UID for 10 s before it refuses.
  Duration eviction = 15s;
  Duration exec_plugin = 20s;
  // A watch asks the server to end it after a random time, between this and twice this.
  Duration shortest_watch = 5min;
  // Bookmarks come about once a minute.
  Duration watch_silence = 3min;
  // A watch that lasted this long resets the back-off.
  Duration steady_watch = 10s;
  Duration first_retry = 500ms;
};

}  // namespace barostat::client
