#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "agent/base/json.h"
#include "agent/client/connect.h"
#include "agent/client/kubernetes/url.h"

namespace barostat::client {

struct RestRequest {
  std::string method = "GET";
  std::string path;  // with its query; parts pass through url_encode()
  Json body;
  std::string content_type = "application/json";
};

// Any resource of a real cluster, for the commands that look beyond one node.
class RestClient {
 public:
  virtual ~RestClient() = default;

  virtual ApiResult<Json> send(const RestRequest& request) = 0;
  // Every item of a collection, fetched in pages.
  virtual ApiResult<Done> for_each(const std::string& path,
                                   const std::function<void(const Json&)>& on_item) = 0;
};

// Throws InputError as make_client() does.
std::unique_ptr<RestClient> make_rest_client(const ClientOptions& options);

// Where a person's kubeconfig is: `flag` if not empty, else $KUBECONFIG, else ~/.kube/config.
// Throws InputError if `flag` names no file.
std::vector<std::string> personal_kubeconfigs(const std::string& flag);

}  // namespace barostat::client
