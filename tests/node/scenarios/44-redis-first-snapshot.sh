# shellcheck shell=bash
# A real Redis of a StatefulSet takes its first snapshot under writes, beside a BestEffort pod as
# large as itself. The copied pages take the node under the threshold. The snapshot ends, and nobody goes.
# shellcheck source=tests/node/troubles.sh
source "$TOP/tests/node/troubles.sh"

readonly REDIS=/opt/redis KEYS=26000 BATCH=1000
readonly LOADER="$REDIS/ld-linux-x86-64.so.2 --library-path $REDIS"

# This machine's, with its libraries. Debian's redis-server is a link to redis-check-rdb.
install_redis() {
  local programs=(/usr/bin/redis-check-rdb /usr/bin/redis-cli) libraries
  mapfile -t libraries < <(ldd "${programs[@]}" | grep -oE '/[^ ]+\.so[^ ]*' | sort -u)
  defer guest rm -rf $REDIS
  guest mkdir $REDIS
  put "${programs[@]}" "${libraries[@]}" $REDIS
  guest mv $REDIS/redis-check-rdb $REDIS/redis-server
}
redis() { guest "$LOADER $REDIS/redis-cli -s $REDIS/socket $*" | tr -d '\r'; }

install_redis
begin_troubles
# A nap after every third key, of containerd's 5 ms of timer slack, makes the snapshot last about 45 s,
# as a large one does. That is longer than the writes take on a slow host, and less than a burst's minute.
create "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: redis}, spec: {
  serviceName: redis, selector: {matchLabels: {app: redis}},
  template: {metadata: {labels: {app: redis}}, spec: {automountServiceAccountToken: false,
    volumes: [{name: redis, hostPath: {path: $REDIS}}],
    containers: [{name: main, image: 'lab/tools:1', imagePullPolicy: Never,
      command: [sh, -c, 'exec $LOADER $REDIS/redis-server --port 0 --unixsocket $REDIS/socket --dir $REDIS
        --save \"\" --enable-debug-command yes --rdb-key-save-delay -3'],
      resources: {requests: {memory: 120Mi}}, volumeMounts: [{name: redis, mountPath: $REDIS}]}]}}}}"
create_pod batch '{}'
create_pod ballast '{requests: {memory: 300Mi}}'
await_pods batch ballast
await 120 prints PONG redis ping
redis debug populate $KEYS key 4000
tell batch 'take 105 100' 'say large'
await 30 said batch large
tell ballast "leave $((THRESHOLD_MIB + 60)) 100" 'say large'
await 30 said ballast large
begin_run
holds 5 has_room

step "BGSAVE, with $(available_mib) MiB available"
redis bgsave
guest "first=0; while ((first < $KEYS)) && awk '/^MemAvailable/ {exit \$2 < $((THRESHOLD_MIB - 28)) * 1024}' /proc/meminfo; do
  $LOADER $REDIS/redis-cli -s $REDIS/socket eval \"for i = \$first, \$first + $BATCH - 1 do
    redis.call('setrange', 'key:' .. i, 0, 'x') end\" 0 >/dev/null; first=\$((first + $BATCH)); done"
step "written, with $(available_mib) MiB available"
await 30 prints 'a burst is given a minute, and the growth is in pod default/redis-0' journal
await 120 prints '^rdb_bgsave_in_progress:0' redis info persistence
step "the snapshot has ended"
expect prints '^rdb_last_bgsave_status:ok' redis info persistence
expect guest test -s $REDIS/dump.rdb
await_calm

end_run "the snapshot"
expect_lowest_under $THRESHOLD_MIB
expect_only_victim ''
expect_unharmed redis-0 batch ballast
