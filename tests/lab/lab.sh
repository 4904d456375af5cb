# shellcheck shell=bash
# A lab: a network namespace with a control plane in it, and at most one VM. Its folder is $LAB.
lab_tools=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/barostat
PATH=$PATH:$cache/kubernetes/bin:$cache/prometheus/usr/bin

refuse() { echo "$0: $*" >&2 && exit 2; }

install_lab_tools() {
  ((EUID == 0)) || refuse "a network namespace needs root; run it with sudo"
  "$lab_tools/../../packaging/need" qemu-system-x86 openssh-client iproute2 e2fsprogs systemd \
    openssl curl jq g++
  type kubelet kubectl kube-apiserver etcd helm &>/dev/null && return
  type micromamba &>/dev/null ||
    refuse "put Kubernetes' programs, etcd and Helm on PATH, or install micromamba to have them fetched"
  micromamba create -y -p "$cache/kubernetes" --override-channels -c conda-forge kubernetes=1.34.3 etcd \
    kubernetes-helm
}

inside() { ip netns exec "$(<"$LAB/namespace")" "$@"; }

start_control_plane() {
  local namespace=barostat-$$
  ip netns add $namespace
  echo $namespace >"$LAB/namespace"
  ip -n $namespace -batch - <<IP
link set lo up
tuntap add tap0 mode tap
address add 192.168.77.1/24 dev tap0
link set tap0 up
IP
  inside env ADDRESS=192.168.77.1 setsid --wait "$lab_tools/control-plane" up "$LAB/control-plane"
}

stop_lab() {
  [[ -f $LAB/namespace ]] || return 0
  inside "$lab_tools/vm" down "$LAB/node"
  inside "$lab_tools/control-plane" down "$LAB/control-plane" || true
  ip netns delete "$(<"$LAB/namespace")"
  rm -rf "$LAB"/{namespace,node,control-plane,barostat,barostat.deb}
  rmdir "$LAB" 2>/dev/null || echo "Logs are in $LAB/logs"
}

# choose_scripts FOLDER [GLOB_OR_PATH...]: into `scripts`.
choose_scripts() {
  local folder=$1 pattern found
  scripts=()
  shift
  for pattern in "${@:-*}"; do
    if [[ -f $pattern ]]; then
      scripts+=("$(realpath "$pattern")")
    else
      found=$(compgen -G "$folder/${pattern%.sh}.sh" | sort) ||
        refuse "nothing matches '$pattern' in $folder"
      mapfile -t -O "${#scripts[@]}" scripts <<<"$found"
    fi
  done
}

# run_scripts COMMAND...: calls it with each of `scripts`, and reports. `verbose` shows the output.
run_scripts() {
  local script name log start status passed=0 skipped=0 failed=0
  mkdir -p "$LAB/logs"
  for script in "${scripts[@]}"; do
    name=$(basename "$script" .sh) start=$SECONDS status=0
    log=$LAB/logs/$name.log
    "$@" "$script" </dev/null 2>&1 |
      if [[ ${verbose:-} ]]; then tee "$log"; else cat >"$log"; fi || status=$?
    if ((status != 0)); then
      failed=$((failed + 1))
      echo "FAIL $name ($((SECONDS - start)) s): $log"
      grep '^FAILED' "$log" | sed 's/^/     /' || true
    elif grep -q '^SKIPPED' "$log"; then
      skipped=$((skipped + 1))
      echo "SKIP $name: $(sed -n 's/^SKIPPED: //p' "$log")"
    else
      passed=$((passed + 1))
      echo "PASS $name ($((SECONDS - start)) s)"
    fi
  done
  echo "$passed passed, $failed failed, $skipped skipped"
  ((failed == 0))
}
