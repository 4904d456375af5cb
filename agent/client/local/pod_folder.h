#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/client/api_client.h"
#include "agent/client/file_stamp.h"

namespace barostat::client {

// The manifests in DIR/pods/, less the pods named in DIR/evicted.yaml. No manifest is ever changed.
class PodFolder {
 public:
  explicit PodFolder(std::string folder);

  [[nodiscard]] const std::string& path() const { return pods_path_; }
  // Of every file that list() reads.
  [[nodiscard]] std::vector<FileStamp> stamps() const;
  // The pods that have not finished, and are on that node or name none.
  [[nodiscard]] ApiResult<std::vector<Pod>> list(
      const std::string& node_name, const std::function<void(Error)>& on_malformed) const;
  [[nodiscard]] ApiResult<Done> evict(const std::string& node_name, const PodRef& pod) const;

 private:
  [[nodiscard]] Result<std::vector<std::string>> manifest_paths() const;
  [[nodiscard]] Result<std::vector<Json>> read_evicted() const;

  std::string folder_;
  std::string pods_path_;
  std::string evicted_path_;
};

}  // namespace barostat::client
