#include <fcntl.h>
#include <gtest/gtest.h>

#include "agent/base/documents.h"
#include "agent/client/kubernetes/credentials.h"
#include "agent/client/kubernetes/exec_plugin.h"
#include "tests/support/client_view.h"
#include "tests/support/credential_files.h"
#include "tests/support/temp_dir.h"
#include "tests/support/wait.h"

namespace barostat::client {
namespace {

using namespace barostat::testing;

class CredentialRotation : public ::testing::Test {
 protected:
  void write_config(const std::string& user) const {
    root.write("kubelet.conf", kubeconfig_text("https://api.invalid", user));
  }
  void write_plugin(const std::string& script) const {
    root.write("plugin", "#!/bin/sh\ncd " + root.path() + "\n" + script, 0755);
    write_config(
        "exec: {command: ./plugin, args: [a b], env: [{name: V, value: v}], "
        "apiVersion: client.authentication.k8s.io/v1, provideClusterInfo: true}");
  }
  static std::string printing(const std::string& status) {
    return R"(echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {)" +
           status + "}}'\n";
  }
  std::string sent() {
    const auto access = credentials.current();
    return access ? (*access)->login.authorization + (*access)->login.key_pem
                  : access.error().message;
  }

  const TempDir root;
  StopSignal stop;
  Credentials credentials{
      {.kubeconfig_candidates = {root.path("absent"), root.path("kubelet.conf")},
       .host_root = root.path(),
       .fallback_node_name = "edge-01.example.test"},
      60s,
      stop};
};

TEST_F(CredentialRotation, TheKubeletsCertificateIsFollowedThroughItsLink) {
  const auto issue = [] {
    const KeyPair pair = issue_certificate("/O=system:nodes/CN=system:node:edge");
    return pair.certificate + pair.key;
  };
  const std::string first = issue();
  const std::string second = issue();
  EXPECT_EQ(failure_of(credentials.current()), Failure::NoCredential);
  write_config("client-certificate: /pki/current.pem, client-key: /pki/current.pem");
  EXPECT_NE(sent().find("pki/current.pem: No such file"), std::string::npos) << sent();
  EXPECT_EQ(credentials.node_name(), "edge-01.example.test");

  root.write("pki/first.pem", first);
  repoint_link(root.path("pki/current.pem"), "/pki/first.pem");
  EXPECT_EQ(sent(), first);
  EXPECT_EQ(credentials.node_name(), "edge");

  repoint_link(root.path("pki/current.pem"), "second.pem");
  for (std::size_t length = 0; length < second.size() - 1; length += 17) {
    root.write("pki/second.pem", second.substr(0, length));
    ASSERT_EQ(sent(), first) << length;
  }
  EXPECT_NE(credentials.problem(), "");
  root.write("pki/second.pem", second);
  EXPECT_EQ(sent(), second);
  EXPECT_EQ(credentials.problem(), "");
}

TEST_F(CredentialRotation, OnlyAMemberOfTheNodesGroupIsANode) {
  const KeyPair pair = issue_certificate("/O=system:masters/CN=system:node:edge");
  root.write("a.pem", pair.certificate + pair.key);
  write_config("client-certificate: a.pem, client-key: a.pem");
  EXPECT_FALSE(node_identity(*credentials.current().or_throw()));
}

TEST_F(CredentialRotation, AKubeconfigCutAtAnyByteKeepsTheOld) {
  write_config("token: old");
  EXPECT_EQ(sent(), "Bearer old");
  const std::string next = kubeconfig_text("https://api.invalid", "token: new");
  for (std::size_t length = 0; length < next.size() - 1; ++length) {
    root.write("kubelet.conf", next.substr(0, length));
    ASSERT_EQ(sent(), "Bearer old") << length;
  }
  write_config("");
  EXPECT_EQ(sent(), "Bearer old");
  root.write("kubelet.conf", next);
  EXPECT_EQ(sent(), "Bearer new");
}

TEST_F(CredentialRotation, HalfATokenFallsBackOnTheLastOneAccepted) {
  root.write("token", "first\n");
  write_config("tokenFile: token");
  const SharedAccess first = credentials.current().or_throw();
  credentials.note_accepted(first);
  EXPECT_EQ(credentials.replacement_for(first), nullptr);
  root.write("token", "");
  EXPECT_EQ(sent(), "Bearer first");
  root.write("token", "sec");
  const SharedAccess half = credentials.current().or_throw();
  EXPECT_EQ(credentials.replacement_for(half), first);
  root.write("token", "second");
  EXPECT_EQ(credentials.replacement_for(half)->login.authorization, "Bearer second");
}

TEST_F(CredentialRotation, APluginRunsOnceUntilItsLoginIsRefused) {
  write_plugin("echo \"$1 $V\" >>runs\necho \"$KUBERNETES_EXEC_INFO\" >info\n" +
               printing(R"X("token": "t'"$(wc -l <runs)"'")X"));
  EXPECT_EQ(sent(), "Bearer t1");
  EXPECT_EQ(sent(), "Bearer t1");
  EXPECT_EQ(root.read("runs"), "a b v\n");
  const Json info = parse_json(root.read("info"), "info").or_throw();
  EXPECT_EQ(info["spec"]["cluster"]["server"].text(), "https://api.invalid:443");
  EXPECT_EQ(info["spec"]["interactive"].boolean(), false);
  EXPECT_EQ(credentials.replacement_for(credentials.current().or_throw())->login.authorization,
            "Bearer t2");
}

TEST_F(CredentialRotation, AnExpiredPluginLoginIsRenewedOrElseKept) {
  write_plugin(
      "test -f token || { touch failed; exit 1; }\n" +
      printing(R"X("token": "'"$(cat token)"'", "expirationTimestamp": "2001-01-01T00:00:00Z")X"));
  root.write("token", "first");
  EXPECT_EQ(sent(), "Bearer first");
  root.remove("token");
  EXPECT_TRUE(
      eventually([&] { return sent() != "Bearer first" || path_exists(root.path("failed")); }));
  EXPECT_EQ(sent(), "Bearer first");
  root.write("token", "second");
  EXPECT_TRUE(eventually([&] { return sent() == "Bearer second"; }));
}

TEST_F(CredentialRotation, APluginsFaultIsNamedWithoutItsOutput) {
  for (const auto& [script, words] : std::vector<std::pair<std::string, std::string>>{
           {"echo SECRET; echo SECRET >&2; exit 3", "exited with status 3"},
           {"echo '{SECRET'", "printed no ExecCredential"},
           {printing(R"("tokn": "SECRET")"), "neither a token nor a certificate"},
           {printing(R"("clientKeyData": "SECRET")"), "not whole PEM"},
           {"yes SECRET", "printed more than 1Mi"}}) {
    write_plugin(script);
    EXPECT_NE(sent().find(words), std::string::npos) << sent();
    EXPECT_EQ(sent().find("SECRET"), std::string::npos);
  }
  write_config(
      "exec: {command: ./absent, apiVersion: client.authentication.k8s.io/v1, installHint: get "
      "it}");
  EXPECT_TRUE(sent().ends_with("No such file or directory; get it")) << sent();
}

TEST_F(CredentialRotation, APluginInheritsNoOpenFile) {
  const Fd inheritable(fcntl(stop.fd(), F_DUPFD, 100));
  ASSERT_TRUE(inheritable);
  write_plugin("test -e /proc/self/fd/" + std::to_string(inheritable.get()) + " && exit 1\n" +
               printing(R"("token": "alone")"));
  EXPECT_EQ(sent(), "Bearer alone");
}

TEST_F(CredentialRotation, APluginThatHangsIsKilled) {
  const auto answer = run_exec_plugin({.command = {"sleep", "600"}}, {}, 50ms, stop);
  ASSERT_FALSE(answer);
  EXPECT_NE(answer.error().message.find("no answer within 50ms"), std::string::npos);
}

}  // namespace
}  // namespace barostat::client
