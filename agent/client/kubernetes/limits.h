#pragma once

#include "agent/base/units.h"

namespace barostat::client {

// For a reply, and for one line of a watch. etcd stores at most 1.5Mi an object, which JSON
// inflates.
constexpr Bytes kMaxReplySize = mebibytes(8);

struct Timing {
  // The name, TCP and TLS: five round trips of 3 s, or three of 5 s once the name is known.
  Duration connect = 16s;
  // From then on: a whole call, or the headers of a watch. A slow link adds to it.
  Duration request = 10s;
  // A kept connection may have died unseen. It gets this, and twice its slowest answer, to answer.
  Duration kept_silence = 3s;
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
