#include "agent/client/kubernetes/kubeconfig.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/base/text.h"
#include "agent/client/kubernetes/pem.h"
#include "agent/client/rest.h"
#include "tests/support/credential_files.h"
#include "tests/support/temp_dir.h"

namespace barostat::client {
namespace {

using testing::kubeconfig_text;

class KubeconfigTest : public ::testing::Test {
 protected:
  Result<Kubeconfig> read(const std::string& text, const std::string& host_root = "") const {
    return read_kubeconfig({folder.write("config", text)}, host_root);
  }

  static std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
      text.replace(at, from.size(), to);
    }
    return text;
  }

  const std::string url = "https://api.invalid:6443";
  const testing::TempDir folder;
};

TEST_F(KubeconfigTest, ReadsFilesAsPeopleSaveThem) {
  const std::string pem = testing::issue_certificate("/CN=ca").certificate;
  const std::string data = encode_base64(pem);
  const std::string clean =
      kubeconfig_text(url, "token: abc", "certificate-authority-data: " + data);
  std::string utf16 = "\xFF\xFE";
  for (const char byte : clean) utf16 += {byte, '\0'};
  for (const std::string& text :
       {clean, "\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), utf16,
        replaced(clean, "\n", "   # a remark\n\n"), "---\n" + clean + "...\n",
        replaced(clean, "abc", "' abc '"), replaced(clean, "6443", "6443/"),
        replaced(clean, "https://", ""),
        replaced(clean, data, "'" + data.substr(0, 64) + "\n    " + data.substr(64) + "'"),
        clean + "preferences: {}\nextensions: null\n",
        to_indented_json_text(parse_documents(clean, "clean").or_throw().at(0))}) {
    const auto config = read(text);
    ASSERT_TRUE(config) << config.error().message << "\n" << printable(text);
    EXPECT_EQ(config->endpoint.server.text(), url);
    EXPECT_EQ(config->token.content, "abc");
    EXPECT_EQ(config->authority.content, pem);
    EXPECT_TRUE(config->endpoint.verify_tls);
  }
}

TEST_F(KubeconfigTest, ReadsServerAddresses) {
  for (const auto& [written, meant] : std::vector<std::pair<std::string, std::string>>{
           {"https://[fd00::1]:6443", "https://[fd00::1]:6443"},
           {"https://rancher.invalid/k8s/clusters/c-1/",
            "https://rancher.invalid:443/k8s/clusters/c-1"},
           {"https://jo:SECRET@api.invalid", "https://api.invalid:443"},
           {"http://localhost:8080", "http://localhost:8080"}}) {
    EXPECT_EQ(read(kubeconfig_text(written)).or_throw().endpoint.server.text(), meant);
  }
}

TEST_F(KubeconfigTest, PathsAreRelativeToTheFileOrUnderTheHostRoot) {
  const Kubeconfig config =
      read(kubeconfig_text(url, "client-certificate: pki/a.pem, client-key: /pki/a.key"), "/host")
          .or_throw();
  EXPECT_EQ(config.certificate.file, folder.path("pki/a.pem"));
  EXPECT_EQ(config.key.file, "/host/pki/a.key");
}

TEST_F(KubeconfigTest, AFaultIsNamedWithItsLineAndRemedyAndNoSecret) {
  const auto one = testing::issue_certificate("/CN=one");
  const auto other = testing::issue_certificate("/CN=other");
  const std::string good = kubeconfig_text(url, "token: SECRET");
  const auto user = [&](const std::string& fields) { return kubeconfig_text(url, fields); };
  const auto cluster = [&](const std::string& fields) { return kubeconfig_text(url, "", fields); };
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"", 1, "current-context is not set; add one under contexts"},
      {"SECRET", 1, "not a kubeconfig"},
      {replaced(good, "Config", "KubeletConfiguration"), 2, "not a kubeconfig"},
      {replaced(good, "context: here", "context: hree"), 3,
       R"("hree"; set current-context to "here")"},
      {replaced(good, "user: me", "user: you"), 12, R"(no user named "you")"},
      {replaced(good, "cluster: lab", "cluster: 7"), 12, R"(no cluster named "7")"},
      {replaced(good, "{token: SECRET}", "SECRET"), 9, "user is not a mapping"},
      {replaced(good, "SECRET", "\"SECRET\\q\""), 9, ""},
      {kubeconfig_text(""), 6, "write https://HOST:PORT"},
      {kubeconfig_text("ftp://jo:SECRET@host"), 6, "write https://HOST:PORT"},
      {kubeconfig_text("https://host:99999"), 6, "\"https://host:99999\""},
      {cluster("proxy-url: 'ftp://jo:SECRET@host'"), 6, "proxy-url"},
      {cluster("tls-server-name: a/b"), 6, "not a host"},
      {cluster("insecure-skip-tls-verify: maybe"), 6, "write true or false"},
      {cluster("insecure-skip-tls-verify: true, certificate-authority: ca.crt"), 6, "remove one"},
      {cluster("certificate-authority-data: DATA+OMITTED"), 6, "kubectl config view --raw"},
      {cluster("certificate-authority-data: " + encode_base64(one.certificate.substr(0, 99))), 6,
       "not a whole"},
      {user("client-certificate: a, client-key-data: SECRET"), 9, "base64"},
      {user("client-certificate: a"), 9, "give both"},
      {user(fmt::format("client-certificate-data: {}, client-key-data: {}",
                        encode_base64(one.certificate), encode_base64(other.key))),
       9, "does not belong"},
      {user(R"(token: "SECRET\r\nHost: x")"), 9, "one line"},
      {user("token: [SECRET]"), 9, "not a single value"},
      {user("as: jo, as-groups: admins"), 9, "not a list"},
      {user("auth-provider: {name: oidc, config: {id-token: SECRET}}"), 9, "use an exec plugin"},
      {user("exec: {args: [SECRET]}"), 9, "no command"},
      {user("exec: {command: x, apiVersion: client.authentication.k8s.io/v1alpha1}"), 9,
       "v1alpha1"},
  };
  for (const auto& [text, line, words] : cases) {
    const auto config = read(text);
    ASSERT_FALSE(config) << text;
    const std::string& message = config.error().message;
    EXPECT_TRUE(message.starts_with(fmt::format("{}:{}:", folder.path("config"), line))) << message;
    EXPECT_NE(message.find(words), std::string::npos) << message;
    EXPECT_EQ(message.find("SECRET"), std::string::npos) << message;
  }
}

TEST_F(KubeconfigTest, AWrongFileIsRefusedAtStartAndAMissingOneIsNot) {
  for (const std::string& text : {std::string("clusters: ["), std::string(5000, '['),
                                  kubeconfig_text(url) + std::string(1 << 20, '\n')}) {
    EXPECT_THROW(make_client({.kubeconfig_candidates = {folder.write("config", text)}}),
                 InputError);
  }
  EXPECT_THROW(make_client({.kubeconfig_candidates = {folder.path()}}), InputError);
  EXPECT_THROW(personal_kubeconfigs(folder.path("absent")), InputError);
  EXPECT_NO_THROW(
      make_client({.kubeconfig_candidates = {folder.path("absent")}, .host_root = folder.path()}));
}

TEST_F(KubeconfigTest, AListIsMergedAndTheFirstDefinitionWins) {
  const std::string first =
      folder.write("a/config", "users: [{name: me, user: {tokenFile: token}}]");
  const std::string second = folder.write("b/config", kubeconfig_text(url, "token: later"));
  setenv("KUBECONFIG", (folder.path("absent") + "::" + first + ":" + second).c_str(), 1);
  const auto candidates = personal_kubeconfigs("");
  EXPECT_EQ(personal_kubeconfigs(second), std::vector{second});
  unsetenv("KUBECONFIG");
  const Kubeconfig config = read_kubeconfig(kubeconfig_files(candidates.at(0)), "").or_throw();
  EXPECT_EQ(config.endpoint.server.text(), url);
  EXPECT_EQ(config.token.file, folder.path("a/token"));
  EXPECT_EQ(config.token.content, "");
}

}  // namespace
}  // namespace barostat::client
