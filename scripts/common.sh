# shellcheck shell=bash
# What .ci/run and scripts/qualify share. They source it from the root of the repository, as root on Debian.

lint_version=2.12.2
actionlint_version=1.7.12
seaweedfs_version=4.18
rclone_version=1.73.3
caddy_version=2.11.2
geckodriver_version=0.37.1
tools=${XDG_CACHE_HOME:-$HOME/.cache}/arbiter-ci
PATH=$tools/lint-$lint_version/bin:$tools/actionlint-$actionlint_version/bin:$tools/node-22/bin:$PATH
PATH=$PATH:$tools/seaweedfs-$seaweedfs_version/bin:$tools/rclone-$rclone_version/bin:$tools/caddy-$caddy_version/bin
PATH=$PATH:$tools/geckodriver-$geckodriver_version/bin

# Every go command, and the linter, gets the same flags, so that each package is compiled once. Debug information is left out,
# since it takes time to write, and go test need not repeat go vet.
GOFLAGS="$(go env GOFLAGS) -trimpath -gcflags=all=-dwarf=false -vet=off"
export GOFLAGS CGO_ENABLED=0
# The linter's cache has absolute paths. If checkouts shared it, it would report files of one that is gone, and miss their //nolint.
export GOLANGCI_LINT_CACHE=$PWD/.cache/golangci-lint
# With this, a test that would skip for want of a tool fails.
export ARBITER_TEST_STRICT=1

scratch=$(mktemp -d)
declare -A job_pids

# clean_up ends the background jobs that still run, as they do after a failure.
clean_up() {
  local pid
  for pid in "${job_pids[@]}"; do
    kill -- "-$pid" 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap clean_up EXIT

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# with_less_gc lets Go's tools trade memory for time. Tests do not get it, as it would change what they test.
with_less_gc() { GOGC=400 GOMEMLIMIT=4GiB "$@"; }

set_priority() { renice -n "$1" -p "$BASHPID" >/dev/null; }

# start FUNCTION [ARGUMENT...] runs a function in the background, in a process group of its own, and keeps its output for finish.
start() {
  set -m
  "$@" </dev/null >"$scratch/$1.log" 2>&1 &
  job_pids[$1]=$!
  set +m
}

# finish FUNCTION waits for a background job, prints its output and returns its status.
finish() {
  local status=0
  wait "${job_pids[$1]}" || status=$?
  unset "job_pids[$1]"
  cat "$scratch/$1.log"
  return "$status"
}

install_packages() {
  local package missing=()
  for package in docker.io busybox-static iptables iproute2 postgresql git gcc make shellcheck chromium firefox-esr tmux zsh fish \
    systemd bubblewrap socat lsof mariadb-server-core mariadb-client-core dbus-daemon dbus-bin gnome-keyring libsecret-tools; do
    dpkg-query --show --showformat='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# from_conda FOLDER PACKAGE
from_conda() { micromamba create -q -y -p "$tools/$1" -c conda-forge "$2"; }

# Vite, which the browser tests run, needs Node 20.19, or 22.12 or later.
has_recent_node() {
  command -v npm >/dev/null &&
    node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
      process.exit(major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19) ? 0 : 1)'
}

# install_tools AGENT...
install_tools() {
  [ -x "$tools/actionlint-$actionlint_version/bin/actionlint" ] ||
    from_conda "actionlint-$actionlint_version" "actionlint=$actionlint_version"
  [ -x "$tools/lint-$lint_version/bin/golangci-lint" ] || from_conda "lint-$lint_version" "golangci-lint=$lint_version"
  [ -x "$tools/seaweedfs-$seaweedfs_version/bin/weed" ] || from_conda "seaweedfs-$seaweedfs_version" "seaweedfs=$seaweedfs_version"
  [ -x "$tools/rclone-$rclone_version/bin/rclone" ] || from_conda "rclone-$rclone_version" "rclone=$rclone_version"
  [ -x "$tools/caddy-$caddy_version/bin/caddy" ] || from_conda "caddy-$caddy_version" "caddy=$caddy_version"
  [ -x "$tools/geckodriver-$geckodriver_version/bin/geckodriver" ] ||
    from_conda "geckodriver-$geckodriver_version" "geckodriver=$geckodriver_version"
  has_recent_node || from_conda node-22 "nodejs>=22.12,<23"
  hash -r
  npm ci --no-audit --no-fund --ignore-scripts
  scripts/install-agents "$tools/agents" "$@" >"$scratch/agents"
}

build_binary() {
  go mod download
  with_less_gc go build -o "$ARBITER_TEST_BINARY" ./cmd/arbiter
}

# install_and_build AGENT... installs all that the tests need, with those coding agents.
# While that waits for the network, it builds ARBITER_TEST_BINARY.
install_and_build() {
  export ARBITER_TEST_BINARY=$scratch/arbiter
  start install_packages
  start install_tools "$@"
  start build_binary
  finish install_packages # first, so that another job's failure cannot interrupt dpkg
  finish install_tools
  finish build_binary
  ARBITER_TEST_AGENTS=$(cat "$scratch/agents")
  export ARBITER_TEST_AGENTS
}

# with_services runs a command beside a throwaway PostgreSQL and Docker engine.
# Tests start thousands of short-lived runc processes and shims, which use less CPU with one thread and little garbage collection.
with_services() { DOCKERD_ENV="GOGC=400 GOMAXPROCS=1" scripts/with-postgres scripts/with-engine "$@"; }

client_tests() { with_services npm test; }

# check_for_macos vets and compiles everything for macOS. The code never runs, so it is not optimised.
check_for_macos() {
  local flags='-gcflags=all=-dwarf=false -N -l'
  GOOS=darwin GOARCH=arm64 with_less_gc go build "$flags" ./...
  GOOS=darwin GOARCH=arm64 with_less_gc go vet "$flags" ./...
}

# go_test_race is go test -race. SQLite, which is machine-translated C, is not instrumented: that is slow to compile and to run.
# Little else runs for long, so only the standard library is optimised.
# shellcheck disable=SC2034 # the scripts that source this file use it
go_test_race=(env CGO_ENABLED=1 go test -race -gcflags='all=-dwarf=false -N -l' -gcflags='std=-dwarf=false'
  -gcflags='modernc.org/sqlite/lib=-dwarf=false -N -l -race=false')
