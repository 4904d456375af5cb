#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/config/keys.h"
#include "tests/support/config_fixture.h"

namespace barostat::config {
namespace {

constexpr const char* kOwnConfig = "etc/barostat/barostat.conf";
constexpr const char* kKubeletYaml = "var/lib/kubelet/config.yaml";

using SettingsTest = testing::ConfigTest;

TEST_F(SettingsTest, EachSignalTakesItsStrongestSource) {
  host.write(kKubeletYaml,
             "evictionHard: {memory.available: 1, nodefs.available: 2, imagefs.available: 3,\n"
             "  nodefs.inodesFree: 4, imagefs.inodesFree: 0%}\n");
  host.write(kOwnConfig,
             "eviction-hard = memory.available<10, nodefs.available<20, nodefs.inodesFree<100%\n");
  const Settings settings =
      load({{"eviction-hard", {"memory.available<5,, memory.available < 30%"}}});
  EXPECT_EQ(hard(settings, Signal::MemoryAvailable), "300 flag");
  EXPECT_EQ(hard(settings, Signal::NodefsAvailable), "20 config");
  EXPECT_EQ(hard(settings, Signal::ImagefsAvailable), "3 kubelet");
  EXPECT_EQ(hard(settings, Signal::PidAvailable), "100 default");
  EXPECT_EQ(hard(settings, Signal::NodefsInodesFree), "off");
  EXPECT_EQ(hard(settings, Signal::ImagefsInodesFree), "off");
}

TEST_F(SettingsTest, ReadsDropInsInOrderAndFlagsLast) {
  host.write(kOwnConfig, "mode = observe\nmemory-taint = barostat/a:NoExecute\nlocal-dir = here\n");
  host.write("etc/barostat/conf.d/20.conf", "mode = taint\nemergency-kill = off\n");
  host.write(
      "etc/barostat/conf.d/10.conf",
      "mode = evict\nmemory-taint = barostat/b:NoExecute\nmemory-taint = barostat/c:NoExecute");
  host.write("etc/barostat/conf.d/30.conf.dpkg-old", "nonsense\n");
  const Settings settings = load({{"client", {"local"}}});
  EXPECT_EQ(settings.mode, Mode::Taint);
  EXPECT_FALSE(settings.eviction.emergency_kill);
  EXPECT_EQ(settings.local_dir, host.path("etc/barostat/here"));
  const auto& taints = settings.further_taints[Condition::Memory];
  ASSERT_EQ(taints.size(), 2U);
  EXPECT_EQ(taints[0].key, "barostat/b");

  const Settings flagged =
      load({{"client", {"local"}}, {"mode", {"observe"}}, {"memory-taint", {""}}});
  EXPECT_EQ(flagged.mode, Mode::Observe);
  EXPECT_TRUE(flagged.further_taints[Condition::Memory].empty());
}

TEST_F(SettingsTest, CarriesEverySettingThrough) {
  const Settings settings = load({{"eviction-soft", {"pid.available<7"}},
                                  {"eviction-soft-grace-period", {"pid.available=1m"}},
                                  {"eviction-minimum-reclaim", {"pid.available=9"}},
                                  {"eviction-pressure-transition-period", {"0s"}},
                                  {"eviction-max-pod-grace-period", {"30"}},
                                  {"memory-stall-threshold", {"0%"}},
                                  {"eviction-order", {"kubelet"}},
                                  {"evict-within-request", {"true"}},
                                  {"taint-keys", {"own"}},
                                  {"cni-probe", {"false"}},
                                  {"cni-bin-dir", {"/a,/b"}},
                                  {"nodefs-path", {"/"}},
                                  {"kubeconfig", {"/not/yet"}}});
  const SignalThresholds& pids = settings.pressure.thresholds[Signal::PidAvailable];
  EXPECT_EQ(pids.soft.value().grace, 60s);
  EXPECT_EQ(pids.minimum_reclaim.at_least, Amount(9));
  EXPECT_EQ(settings.pressure.transition_period, 0s);
  EXPECT_FALSE(settings.pressure.stall_threshold_share);
  EXPECT_EQ(settings.eviction.max_pod_grace, 30s);
  EXPECT_EQ(settings.eviction.order, policy::EvictionOrder::Kubelet);
  EXPECT_TRUE(settings.eviction.evict_within_request);
  EXPECT_EQ(settings.taint_keys, TaintKeys::Own);
  EXPECT_FALSE(settings.host.cni_probe);
  EXPECT_EQ(settings.host.cni_bin_dirs,
            (std::vector<probes::HostPath>{{"/a", false}, {"/b", false}}));
  EXPECT_EQ(settings.host.nodefs, (probes::HostPath{"/", false}));
  EXPECT_EQ(settings.kubeconfig_candidates, std::vector<std::string>{"/not/yet"});
}

TEST_F(SettingsTest, NamespaceListsGrowWithinASourceAndAreReplacedByTheNext) {
  using Patterns = policy::NamespacePatterns;
  EXPECT_EQ(load().eviction.protect_annotation_namespaces, Patterns{"kube-system"});
  EXPECT_TRUE(load().eviction.annotation_shields_elsewhere);
  EXPECT_FALSE(load({{"protect-annotation-namespaces", {"kube-system"}}})
                   .eviction.annotation_shields_elsewhere);
  EXPECT_EQ(load({{"protect-annotation-namespaces", {"a"}}}).eviction.protect_annotation_namespaces,
            Patterns{"a"});
  host.write(kOwnConfig,
             "protect-namespaces = a, b-*\nprotect-namespaces = c\n"
             "evict-first-namespaces = d\nprotect-annotation-namespaces =\n");
  host.write("etc/barostat/conf.d/10.conf", "evict-first-namespaces = e\n");
  const policy::EvictionSettings eviction = load().eviction;
  EXPECT_EQ(eviction.protect_namespaces, (Patterns{"a", "b-*", "c"}));
  EXPECT_EQ(eviction.evict_first_namespaces, Patterns{"e"});
  EXPECT_EQ(eviction.protect_annotation_namespaces, Patterns{});
  EXPECT_EQ(load({{"protect-namespaces", {"x", "", "y", "z"}}}).eviction.protect_namespaces,
            (Patterns{"y", "z"}));
}

TEST_F(SettingsTest, EveryListMayBeWrittenAsInYaml) {
  host.write(kOwnConfig,
             "protect-namespaces = [a, b]\nevict-first-namespaces = [\"ci-[0-9]\", 'd']\n"
             "protect-annotation-namespaces = [kube-system, e]\ncni-bin-dir = [/a, /b]\n"
             "disk-taint = [barostat/a:NoSchedule]\neviction-hard = [memory.available<1Gi]\n"
             "metrics-allow = [192.0.2.0/24, ::1]\n");
  const Settings yaml = load();
  host.write(kOwnConfig,
             "protect-namespaces = a, b\nevict-first-namespaces = ci-[0-9], d\n"
             "protect-annotation-namespaces = kube-system, e\ncni-bin-dir = /a, /b\n"
             "disk-taint = barostat/a:NoSchedule\neviction-hard = memory.available<1Gi\n"
             "metrics-allow = 192.0.2.0/24, ::1\n");
  const Settings plain = load();
  EXPECT_EQ(plain.eviction.evict_first_namespaces, (policy::NamespacePatterns{"ci-[0-9]", "d"}));
  EXPECT_EQ(yaml.eviction, plain.eviction);
  EXPECT_EQ(yaml.host, plain.host);
  EXPECT_EQ(yaml.further_taints, plain.further_taints);
  EXPECT_EQ(yaml.pressure.thresholds, plain.pressure.thresholds);
  EXPECT_EQ(yaml.metrics_allow, plain.metrics_allow);
  EXPECT_EQ(load({{"protect-namespaces", {"[ab]-[0-9]"}}}).eviction.protect_namespaces,
            policy::NamespacePatterns{"[ab]-[0-9]"});
  EXPECT_EQ(load({{"protect-namespaces", {"[db]"}}}).eviction.protect_namespaces,
            (policy::NamespacePatterns{"db", "[db]"}));
}

TEST_F(SettingsTest, AListThatReplacesAnotherSaysSo) {
  host.write(kOwnConfig, "protect-namespaces = a\nprotect-namespaces = b\n");
  const auto says_so = [&] {
    return join(load().notes, "\n").find("replaces the list from") != std::string::npos;
  };
  EXPECT_FALSE(says_so());
  host.write("etc/barostat/conf.d/10.conf", "protect-namespaces = c\n");
  EXPECT_TRUE(says_so());
}

TEST_F(SettingsTest, RefusesOnlyTheGlobsThatNoNamespaceMatches) {
  const std::string longest(63, 'a');
  for (const std::string& glob : std::vector<std::string>{"*", "*-*", "a?", "a[-_]b", "[!a]",
                                                          "a[[:digit:]]", "a\\-b", longest + "*"}) {
    EXPECT_NO_THROW(static_cast<void>(load({{"protect-namespaces", {glob}}}))) << glob;
  }
  for (const std::string& glob :
       std::vector<std::string>{"-a", "a-", "*-", "a_b", "a/b", "^a$", "a[", "a[[:", "a[]", "a[_.]",
                                "a\\", "a\\*", longest + "?"}) {
    EXPECT_TRUE(refuses({{"protect-namespaces", {glob}}}, {"can match no namespace"})) << glob;
  }
}

TEST_F(SettingsTest, AFlagOverridesOrClearsTheScopeThePriorityAndTheGrace) {
  host.write(kOwnConfig,
             "emergency-kill-scope = pods\nprotect-priority = "
             "-2147483648\neviction-max-pod-grace-period = 0\n");
  policy::EvictionSettings eviction = load().eviction;
  EXPECT_EQ(eviction.kill_scope, policy::KillScope::Pods);
  EXPECT_EQ(eviction.protect_priority, INT32_MIN);
  EXPECT_EQ(eviction.max_pod_grace, 0s);
  eviction = load({{"emergency-kill-scope", {"critical"}},
                   {"protect-priority", {""}},
                   {"eviction-max-pod-grace-period", {""}}})
                 .eviction;
  EXPECT_EQ(eviction.kill_scope, policy::KillScope::Critical);
  EXPECT_FALSE(eviction.protect_priority);
  EXPECT_FALSE(eviction.max_pod_grace);
}

TEST_F(SettingsTest, TheKubeletsPeriodsDoNotCountAsGiven) {
  host.write(kKubeletYaml, "{evictionPressureTransitionPeriod: 5m, evictionMaxPodGracePeriod: 9}");
  Settings settings = load();
  EXPECT_EQ(settings.pressure.transition_period, 5min);
  EXPECT_FALSE(settings.pressure.transition_period_given);
  EXPECT_FALSE(settings.eviction.max_pod_grace);
  EXPECT_EQ(settings.eviction.max_soft_grace, 9s);

  host.write(kOwnConfig, "eviction-pressure-transition-period = 60s\n");
  settings = load();
  EXPECT_EQ(settings.pressure.transition_period, 60s);
  EXPECT_TRUE(settings.pressure.transition_period_given);

  for (const std::string unset : {"0", "-1"}) {
    host.write(kKubeletYaml, "evictionMaxPodGracePeriod: " + unset);
    EXPECT_FALSE(load().eviction.max_soft_grace);
  }
}

TEST_F(SettingsTest, ABadValueNamesItsPlaceAndRemedy) {
  const std::vector<std::vector<std::string>> cases{
      {"eviction-hard", "memory.available<100MB", "\"100MB\"", "write 100M or 100Mi"},
      {"eviction-hard", "memory.availble<1", "did you mean memory.available?"},
      {"eviction-hard", "memory.available=1Gi", "SIGNAL<VALUE"},
      {"eviction-hard", "memory.available<0", "0% to switch it off"},
      {"eviction-soft", "pid.available<1", "--eviction-soft-grace-period pid.available="},
      {"eviction-pressure-transition-period", "30", "30s"},
      {"memory-stall-threshold", "20", "such as 10%"},
      {"mode", "kill", "observe, taint, evict"},
      {"emergency-kill", "maybe", "true or false"},
      {"emergency-kill-scope", "all", "pods, critical, host"},
      {"protect-namespaces", "a,Prod-*", "\"Prod-*\" can match no namespace", "write prod-*"},
      {"evict-first-namespaces", "a b", "commas"},
      {"protect-annotation-namespaces", "team.*", "team-*"},
      {"protect-priority", "2147483648", "2147483647"},
      {"protect-priority", "1e9", "whole number"},
      {"metrics-address", "9746", ":9746"},
      {"node-name", "Edge-01", "write edge-01"},
      {"client", "local", "--local-dir"},
      {"local-dir", "/x", "--client local"},
      {"disk-taint", "example.com/a:NoSchedule", "barostat/NAME"},
      {"disk-taint", "barostat/a:Never", "Never"},
      {"disk-taint", "barostat/pid-pressure:NoSchedule", "sets itself"},
      {"disk-taint", "barostat/a=1:NoExecute,barostat/a=2:NoExecute", "rename one"},
      {"nodefs-path", "/no/such", "does not exist"},
      {"imagefs-path", "/no/such", "does not exist"},
      {"kubelet-config", "/no/such", "does not exist"}};
  for (const auto& row : cases) {
    std::vector<std::string> parts(row.begin() + 2, row.end());
    parts.push_back("--" + row[0] + ": ");
    host.write(kOwnConfig, "");
    EXPECT_TRUE(refuses({{row[0], {row[1]}}}, parts));
    parts.back() = host.write(kOwnConfig, "\n" + row[0] + " = " + row[1]) + ":2: " + row[0];
    EXPECT_TRUE(refuses({}, parts));
  }
}

TEST_F(SettingsTest, RefusesABadFile) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"eviction_hard = x", ":1: unknown key \"eviction_hard\": did you mean eviction-hard?"},
      {"mode: taint", "KEY = VALUE"},
      {"[eviction]", "section"},
      {"mode = 'taint", "closing quote"},
      {"mode = 'taint' evict", "closing quote"},
      {std::string(2 << 20, '#'), "1Mi"}};
  for (const auto& [text, part] : cases) {
    EXPECT_TRUE(refuses({}, {part, host.write(kOwnConfig, text)}));
  }
  EXPECT_TRUE(refuses({{"config", {"/no/such"}}}, {"--config", "/no/such"}));
  EXPECT_TRUE(refuses({{"host-root", {"/no/such"}}}, {"--host-root", "/no/such"}));
}

TEST_F(SettingsTest, ReadsUtf16) {
  std::string text = "\xff\xfe";
  for (const char c : std::string("mode = taint\r\n")) text += {c, '\0'};
  host.write(kOwnConfig, text);
  EXPECT_EQ(load().mode, Mode::Taint);
}

TEST_F(SettingsTest, ThePackagedConfigAndTheManualHaveEveryKey) {
  const auto shipped = [](const char* name) {
    return read_file(testing::source_path(name), mebibytes(1)).or_throw();
  };
  const std::string config = shipped("conf/barostat.conf");
  const std::string manual = shipped("docs/configuration.md");
  for (const Key& key : all_keys()) {
    const std::string name(key.name);
    EXPECT_NE(config.find(name + " = "), std::string::npos) << name;
    EXPECT_NE(manual.find("`" + name + "`"), std::string::npos) << name;
  }
  host.write(kOwnConfig, config);
  EXPECT_EQ(load().metrics_address, ":9746");

  // Each commented line is valid too. Flags stand in for the paths that this machine lacks.
  std::string uncommented;
  for (const auto line : split(config, '\n')) {
    if (line.size() > 1 && line[0] == '#' && line[1] >= 'a')
      (uncommented += line.substr(1)) += '\n';
  }
  host.write(kOwnConfig, uncommented);
  const Settings settings = load({{"kubelet-config", {""}},
                                  {"kubelet-config-dir", {""}},
                                  {"nodefs-path", {""}},
                                  {"imagefs-path", {""}}});
  EXPECT_EQ(settings.node_name, "edge-1");
  EXPECT_EQ(settings.pressure.stall_threshold_share, Settings().pressure.stall_threshold_share);
  EXPECT_EQ(settings.pressure.transition_period, Settings().pressure.transition_period);
}

TEST_F(SettingsTest, KubeletDropInsMergeByKeyAndItsFlagsReplaceAMap) {
  host.write(
      kKubeletYaml,
      "kind: KubeletConfiguration\nevictionPressureTransitionPeriod: 0s\n"
      "evictionHard: {memory.available: 1, nodefs.available: 2, pid.available: 3}\n"
      "evictionSoft: {memory.available: 9}\nevictionSoftGracePeriod: {memory.available: 5s}\n");
  host.write("etc/kubernetes/kubelet.conf.d/10.conf", "evictionHard: {nodefs.available: 10}");
  host.write(
      "etc/kubernetes/kubelet.conf.d/20/a.conf",
      "evictionHard: {nodefs.available: 20, pid.available: null, containerfs.available: 5%}");
  host.write("etc/kubernetes/kubelet.conf.d/30.yaml", "evictionHard: {nodefs.available: 30}");
  Settings settings = load();
  EXPECT_EQ(hard(settings, Signal::MemoryAvailable), "1 kubelet");
  EXPECT_EQ(hard(settings, Signal::NodefsAvailable), "20 kubelet");
  EXPECT_EQ(hard(settings, Signal::PidAvailable), "100 default");
  EXPECT_EQ(settings.pressure.thresholds[Signal::MemoryAvailable].soft.value().grace, 5s);
  EXPECT_EQ(settings.pressure.transition_period, 60s);
  ASSERT_EQ(settings.notes.size(), 1U);
  EXPECT_NE(settings.notes[0].find("containerfs.available is ignored"), std::string::npos);

  host.write("etc/default/kubelet",
             "KUBELET_EXTRA_ARGS=--eviction-hard=pid.available<7 "
             "--eviction-pressure-transition-period 2m");
  settings = load();
  EXPECT_EQ(hard(settings, Signal::PidAvailable), "7 kubelet");
  EXPECT_EQ(hard(settings, Signal::NodefsAvailable), "100 default");
  EXPECT_EQ(settings.pressure.transition_period, 2min);
}

TEST_F(SettingsTest, KnowsWhichSignalsTheKubeletGuards) {
  const auto guards = [&](const char* yaml) {
    host.write(kKubeletYaml, yaml);
    const auto guarded = load().kubelet_guards.value();
    std::string marks;
    for (const Signal signal : kEvictionSignals) marks += guarded[signal] ? 'y' : '-';
    return marks;
  };
  EXPECT_EQ(guards("cgroupDriver: systemd"), "yyyyy-");
  EXPECT_EQ(guards("evictionHard: {nodefs.available: 5%}"), "-y----");
  EXPECT_EQ(guards("{evictionHard: {pid.available: 9, nodefs.available: 0%},"
                   " mergeDefaultEvictionSettings: true}"),
            "y-yyyy");
}

TEST_F(SettingsTest, ABrokenKubeletConfigIsAnErrorOnlyWhenItWasGiven) {
  const std::vector<std::tuple<const char*, const char*, bool>> cases{
      {"evictionHard:\n  memory.available: 100MB\n",
       ":2: evictionHard: memory.available: \"100MB\"", true},
      {"evictionHard: memory.available<1Gi\n", ":1: evictionHard: not a map", true},
      {"evictionSoft:\n  memory.available: 1Gi\n", "grace period", false},
      {"evictionPressureTransitionPeriod: soon\n", "\"soon\" is not a duration", false},
      {"kind: Config\n", "not a KubeletConfiguration", true},
      {"a: [\n", "config.yaml:", true}};
  for (const auto& [text, part, hides_threshold] : cases) {
    const std::string path = host.write(kKubeletYaml, text);
    EXPECT_TRUE(refuses({{"kubelet-config", {path}}}, {part, path}));
    const Settings settings = load();
    ASSERT_EQ(settings.warnings.size(), 1U) << text;
    EXPECT_NE(settings.warnings[0].find(part), std::string::npos) << settings.warnings[0];
    EXPECT_EQ(hard(settings, Signal::MemoryAvailable),
              hides_threshold ? "unknown" : "104857600 default");
  }
}

}  // namespace
}  // namespace barostat::config
