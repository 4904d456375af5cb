// Who has written what a folder holds, worked out from one walk of it to the next. No I/O.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "probes/disk/open_files.h"
#include "probes/disk/walk.h"

namespace barostat::probes {

// The pods that can write to a folder, by UID.
struct Access {
  std::set<std::string> mounters;  // have it as a volume
  std::set<std::string> suspects;  // those, and the pods that have a volume around it
  std::set<std::string> roamers;   // have a folder of the node's around it, such as "/"
};

struct Ledger {
  std::optional<DiskUse> use;
  std::map<std::string, DiskUse> shares;  // of each party; the rest is unclaimed
  std::map<std::string, Bytes> latest;    // the last of the growth, by the party that made it
  // As the last walk found them.
  std::set<std::string> mounters;
  std::map<FileId, DiskUse> open_files;
  std::map<std::string, Bytes> written;
};

// A file's growth goes to the party that has it open for writing, and that of closed files to the
// suspect whose write counter clearly matches it best. What is still unclaimed goes to a lone
// mounter, and where there are several, to the host. Growth of `window` outdates what was latest.
void enter_walk(Ledger& ledger, const TreeUse& tree, const Access& access, const Activity& activity,
                Bytes window);

// The same for what no walk has reached. Its growth goes to one of the `owners` of trees that were
// not walked to their ends, if that one's write counter clearly matches it best.
void enter_rest(Ledger& ledger, DiskUse rest, const std::set<std::string>& owners,
                const Activity& activity);

// The share of a pod that has gone passes to the next that mounts the folder, but not to one that
// was there beside it.
void enter_departures(Ledger& ledger, const std::set<std::string>& running);

// The pod that has made most of the latest growth; empty if none has.
std::string writer_in(const Ledger& ledger);

}  // namespace barostat::probes
