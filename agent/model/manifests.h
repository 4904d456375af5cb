#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/json.h"
#include "agent/base/result.h"

namespace barostat {

struct Manifest {
  std::string kind;
  Json object;
};

using OnBadItem = std::function<void(Error)>;

// The objects in parsed documents, in order, with List, PodList and the like, and bare arrays,
// unpacked. An object that has no kind, and no list to give it one, is of `default_kind`; if that
// is empty, it is an error. Errors start with "SOURCE:LINE: ". With `skip`, an item of a list that
// is no object goes there instead.
Result<std::vector<Manifest>> flatten_manifests(const std::vector<Json>& documents,
                                                std::string_view source,
                                                std::string_view default_kind = {},
                                                const OnBadItem& skip = {});

}  // namespace barostat
