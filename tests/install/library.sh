# shellcheck shell=bash
# What a case can call, beside the library of the node's scenarios. Its VM is a bare Debian with no
# kubelet, and none of the libraries that the packages link in.
# shellcheck source=tests/node/library.sh
source "$(dirname "${BASH_SOURCE[0]}")/../node/library.sh"

readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/barostat TAINT=node.kubernetes.io/memory-pressure
readonly CREDENTIAL=$CONTROL_PLANE/system-node-$NODE.kubeconfig
WORK=$(mktemp -d)
defer rm -rf "$WORK"

# Only what talks to the lab enters its namespace.
in_lab() { ip netns exec "$(<"$LAB/namespace")" "$@"; }
curl() { in_lab curl "$@"; }
guest() { in_lab "$TOP/tests/lab/vm" ssh "$LAB/node" "$@"; }
put() { in_lab "$TOP/tests/lab/vm" put "$LAB/node" "$@"; }
admin() { in_lab "$LAB/barostat" "$@" --kubeconfig "$KUBECONFIG"; }
# A program and no function, so that a watch in the background can be ended by its id.
mkdir "$WORK/bin"
printf '#!/bin/bash\nexec ip netns exec %q %q "$@"\n' "$(<"$LAB/namespace")" "$(type -P kubectl)" >"$WORK/bin/kubectl"
chmod +x "$WORK/bin/kubectl"
PATH=$WORK/bin:$PATH

# boot RELEASE ARCH [PACKAGE...]: a fresh VM with a fresh Node, and the credential of its kubelet.
boot() {
  local root libcurl=libcurl4
  [[ $1 == 12 ]] || libcurl=libcurl4t64
  root=$("$TOP/tests/lab/vm" root "$CACHE" "$1" "$2" $libcurl "${@:3}")
  mkdir "$WORK/image" && cp -a "$root" "$WORK/image/root"
  "$TOP/tests/lab/vm" image "$WORK/image"
  defer in_lab "$TOP/tests/lab/vm" down "$LAB/node"
  in_lab "$TOP/tests/lab/vm" up "$LAB/node" "$WORK/image"
  describe_guest
  skip_journal

  kubectl delete node "$NODE" --ignore-not-found
  create "{apiVersion: v1, kind: Node, metadata: {name: $NODE}, status: {conditions: [
    {type: Ready, status: 'True'}, {type: MemoryPressure, status: 'False'}]}}"
  [[ -f $CONTROL_PLANE/set-up ]] || set_up_cluster
  control_plane user "system:node:$NODE" system:nodes
  give_credential <"$CREDENTIAL"
}

give_credential() { guest 'umask 077; mkdir -p /etc/kubernetes && cat >/etc/kubernetes/kubelet.conf'; }

# A threshold that is always met. It makes no pressure, and nothing may be evicted or killed.
meet_threshold() { configure 'mode = taint' 'cni-probe = false' 'eviction-hard = memory.available<99%'; }

# With the service installed: it trusts only the cluster's authority, taints, and serves metrics.
expect_guarding() {
  local stranger
  step "a wrong certificate authority"
  stranger=$(openssl req -x509 -newkey rsa:2048 -nodes -keyout /dev/null -subj /CN=stranger 2>/dev/null | base64 -w0)
  sed "s|\(certificate-authority-data: \)[^}]*|\1$stranger|" "$CREDENTIAL" | give_credential
  meet_threshold
  await 60 prints "check the kubeconfig's certificate-authority" journal
  await 60 prints '^barostat_condition\{.*MemoryPressure",status="true"\} 1$' scrape
  expect lacks_taint $TAINT

  step "the right one"
  give_credential <"$CREDENTIAL"
  guest systemctl restart barostat
  await 60 has_taint $TAINT
  expect_match "$(scrape)" "^barostat_build_info\{.*version=\"$VERSION\""
  expect_equal "$(unit_property NRestarts)" 0
}

# After its removal.
expect_gone() {
  await 60 lacks_taint $TAINT
  expect not prints Barostat node .status.conditions
  expect not guest pgrep -x barostat
  expect_equal "$(guest 'find /etc/systemd /opt /run/barostat* /usr /var/lib -iname "*barostat*" 2>/dev/null; echo end')" end
}

install_deb() { # ARCH
  put "$DIST/barostat_${VERSION}_$1.deb" /root/barostat.deb
  guest apt-get -qq install -y /root/barostat.deb
  expect_equal "$(unit_property ActiveState)" active
}

try_deb() { # RELEASE ARCH
  boot "$1" "$2"
  install_deb "$2"
  expect_guarding
  guest 'rm /etc/barostat/conf.d/lab.conf && apt-get -qq purge -y barostat'
  expect_gone
  expect not guest test -e /etc/barostat
}

# Libraries of other systems

# conda_folder SPECIFICATION...: prints the folder, cached by them and CACHE_KEY, that has these.
conda_folder() {
  local folder
  folder=$CACHE/libraries-$(sha256sum <<<"$* ${CACHE_KEY:-}" | cut -c1-12)
  [[ -d $folder ]] || micromamba create --yes --prefix "$folder" --override-channels \
    --channel conda-forge "$@" >&2 || fail "micromamba cannot install $*"
  echo "$folder"
}

# gather_libraries LOADER FOLDER...: the loader, and all that it takes from these folders for the
# program, go to $WORK/libraries. To need any other library is a failure.
gather_libraries() {
  local IFS=: name file
  mkdir "$WORK/libraries"
  cp "$1" "$WORK/libraries/"
  "$1" --inhibit-cache --library-path "${*:2}" --list "$LAB/barostat" >"$WORK/loaded"
  while IFS=' ' read -r name file; do
    [[ ":$(realpath "${@:2}" | paste -sd:):" == *":$(realpath "$(dirname "$file")"):"* ]] ||
      fail "$name comes from $file"
    cp "$file" "$WORK/libraries/$name"
  done < <(awk '$2 == "=>" && $1 !~ /^\// {print $1, $3}' "$WORK/loaded")
}

# The installed service, in its own sandbox, with the gathered libraries in place of the guest's.
use_gathered_libraries() {
  tar -C "$WORK" -c libraries | guest tar -C /opt -x
  guest 'mkdir /etc/systemd/system/barostat.service.d && cat >/etc/systemd/system/barostat.service.d/lab.conf' <<UNIT
[Service]
ExecStart=
ExecStart=/opt/libraries/ld-linux-x86-64.so.2 --inhibit-cache --library-path /opt/libraries /usr/bin/barostat run
UNIT
  guest systemctl daemon-reload
}

expect_only_gathered_libraries() {
  local mapped
  mapped=$(guest "grep -o '/.*\.so.*' /proc/$(unit_property MainPID)/maps | sort -u")
  expect_match "$mapped" '^/opt/libraries/libcurl'
  expect_equal "$(grep -v '^/opt/libraries/' <<<"$mapped" || true)" ''
}
