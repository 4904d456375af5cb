#include "agent/client/rest.h"

#include <fmt/core.h>

#include <cstdlib>

#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/api_server.h"

namespace barostat::client {
namespace {

class KubernetesRestClient final : public RestClient {
 public:
  explicit KubernetesRestClient(const ClientOptions& options) : server_(options, {}) {}

  ApiResult<Json> send(const RestRequest& request) override {
    return server_.send({.operation = "rest", .request = request});
  }

  ApiResult<Done> for_each(const std::string& path,
                           const std::function<void(const Json&)>& on_item) override {
    const auto listed = server_.list({.list_operation = "rest",
                                      .path = path,
                                      .page_size = 250,
                                      .unread_keys = {"managedFields", "images"}},
                                     on_item);
    if (!listed) return listed.error();
    return Done{};
  }

 private:
  ApiServer server_;
};

}  // namespace

std::unique_ptr<RestClient> make_rest_client(const ClientOptions& options) {
  return std::make_unique<KubernetesRestClient>(options);
}

std::vector<std::string> personal_kubeconfigs(const std::string& flag) {
  if (!flag.empty()) {
    if (path_exists(flag)) return {flag};
    throw InputError(fmt::format("--kubeconfig {}: no such file; give the path of a kubeconfig",
                                 in_quotes(flag)));
  }
  if (const char* list = std::getenv("KUBECONFIG"); list != nullptr && *list != '\0') {
    const std::vector<std::string> files = kubeconfig_files(list);
    return {files.empty() ? list : join(files, ":")};
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') return {};
  return {join_path(home, ".kube/config")};
}

}  // namespace barostat::client
