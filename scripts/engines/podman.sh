# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with scripts/with-engine
# Podman 5 from conda-forge, serving Docker's API at its usual socket to Docker's client and Compose.

# shellcheck source=scripts/engines/lib/rootless.sh
source "$engines/lib/rootless.sh"

# conda-forge has no aardvark-dns, which resolves the names of services. Debian's needs the C library of its own suite.
install_engine() {
  once podman from_conda podman=5 netavark runc
  once podman-helpers from_debian sid aardvark-dns catatonit libc6 libgcc-s1
  install_rootless_tools
}

# write_podman_settings RUNTIME_FOLDER suits Podman to a machine without systemd.
write_podman_settings() {
  export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf PODMAN_IGNORE_CGROUPSV1_WARNING=1
  cat >"$CONTAINERS_STORAGE_CONF" <<SETTINGS
[storage]
driver = "overlay"
runroot = "$1/containers"
graphroot = "$work/data/storage"
SETTINGS
  cat >"$CONTAINERS_CONF" <<SETTINGS
[engine]
runtime = "$cache/podman/bin/runc"
conmon_path = ["$cache/podman/bin/conmon"]
helper_binaries_dir = ["$work/bin", "/run/bin", "$cache/podman/lib/podman", "$cache/podman/libexec/podman"]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"

[containers]
default_ulimits = []
log_driver = "k8s-file"

[network]
default_rootless_network_cmd = "slirp4netns"
firewall_driver = "iptables"
network_config_dir = "$work/data/networks"
SETTINGS
}

# run_health_checks does what Podman has systemd's timers do.
run_health_checks() {
  local podman=("${as_user[@]}" "$work/bin/podman")
  cd /
  while sleep 1; do
    "${podman[@]}" ps --quiet |
      xargs --no-run-if-empty "${podman[@]}" inspect --format '{{if .Config.Healthcheck}}{{.Id}}{{end}}' |
      xargs --no-run-if-empty --max-args=1 "${podman[@]}" healthcheck run || true
  done
}

# configure_podman RUNTIME_FOLDER
configure_podman() {
  local helpers=$cache/podman-helpers/usr libraries
  libraries=$(echo "$helpers"/lib/*-linux-gnu)
  wrap "$work/bin/aardvark-dns" "$libraries"/ld-linux* --library-path "$libraries" "$helpers/lib/podman/aardvark-dns"
  ln -s "$cache/podman/bin/podman" "$helpers/bin/catatonit" "$work/bin/"
  write_podman_settings "$1"
  mount -t tmpfs tmpfs /dev/shm
  mount -t tmpfs -o mode=755 tmpfs /var/lib # where Podman would leave a cache
  mount -t tmpfs tmpfs /var/tmp             # and a copy of each image that it imports
  "${as_user[@]}" install -D -m 644 "$cache/podman/etc/containers/policy.json" "$HOME/.config/containers/policy.json"
  "${as_user[@]}" mkdir "$1/podman"
  DOCKER_HOST=unix://$1/podman/podman.sock
  daemon=("$work/bin/podman" system service --time 0 "$DOCKER_HOST")
  run_health_checks >/dev/null 2>&1 &
}

configure_engine() {
  export HOME=$work/home
  configure_podman /run
}
