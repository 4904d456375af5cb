# shellcheck shell=bash
# Pods take root's inotify watches, its instances, the conntrack table and the table of open files,
# and the kubelet nears its TasksMax. Each is named, and nothing is tainted or evicted.
# shellcheck source=tests/node/findings.sh
source "$TOP/tests/node/findings.sh"

end_trouble() { # POD RESOURCE
  end_pod "$1"
  await 120 not doctor_finds "$2"
}

begin_troubles
begin_run
await 30 prints '^barostat_resource_short.*inotify-watches.* 0$' scrape
expect no_finding

start_pod watches '{}' watch /scratch 1 1000000
expect_named inotify-watches default/watches
guest barostat top --resource inotify
end_trouble watches inotify-watches

start_pod instances '{}' watch /scratch 1000 0
expect_named inotify-instances default/instances
expect_equal "$(guest barostat top --resource inotify -o json | jq -r '.users[0].instances')" \
  "$(guest sysctl -n fs.inotify.max_user_instances)"
end_trouble instances inotify-instances

# The kernel tracks connections only once a rule needs that.
rule='INPUT -m conntrack --ctstate INVALID -j ACCEPT'
guest "iptables -A $rule" && defer guest "iptables -D $rule"
set_sysctl net.netfilter.nf_conntrack_max 4000
start_pod connections '{}' send 10.244.1.1 3700
expect_named conntrack default/connections
end_trouble connections conntrack

start_pod files '{}' open 20000
await 120 prints '^2[0-9]{4}\s' guest cat /proc/sys/fs/file-nr
set_sysctl fs.file-max "$(guest "awk '{print int(\$1 / 0.93)}' /proc/sys/fs/file-nr")"
expect_named open-files default/files
end_trouble files open-files

defer guest systemctl set-property --runtime kubelet TasksMax=infinity
guest "systemctl set-property --runtime kubelet TasksMax=\$((\$(systemctl show kubelet --value -p TasksCurrent) + 1))"
expect_named tasks kubelet.service
expect_node_untouched
