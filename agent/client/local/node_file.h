#pragma once

#include <functional>
#include <string>

#include "agent/base/files.h"
#include "agent/client/api_client.h"

namespace barostat::client {

// DIR/node.yaml. A Node's resourceVersion is a digest of the file, so that an edit by hand
// conflicts with a write as another client's would.
class NodeFile {
 public:
  explicit NodeFile(std::string folder);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Makes no file.
  [[nodiscard]] Result<Node> peek() const;
  // Makes the file if it is absent, as a Ready Node called `name` that has no kubelet.
  [[nodiscard]] ApiResult<Node> read(const std::string& name) const;

  using Edit = std::function<void(Json& document, const Node& before)>;
  // An empty `resource_version` matches any. Leaves a file alone that is broken or being written.
  [[nodiscard]] ApiResult<Node> update(const std::string& name, const std::string& resource_version,
                                       bool dry_run, const Edit& edit) const;

 private:
  std::string folder_;
  std::string path_;
};

// Holds off other threads and processes that write to `folder`, which it makes if need be.
Result<Fd> lock_local_folder(const std::string& folder);

}  // namespace barostat::client
