#!/usr/bin/env bash
# A real PostgreSQL on 127.0.0.1, from Debian's package `postgresql`.
#   vars=$(postgres.sh start DIR) && eval "$vars"    # every start is empty
#   postgres.sh stop DIR
# POSTGRES_PORT (default 19300) moves it.
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "usage: $0 start|stop DIR" >&2; exit 2; }
mkdir -p "$2"
# The data lives in a temporary folder, which the user `postgres` can reach; DIR only links to it.
link=$(realpath "$2")/postgres-run
port=${POSTGRES_PORT:-19300}

programs() { printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1; }

pg() {
  local as=()
  [[ $EUID != 0 ]] || as=(runuser -u postgres --)  # It refuses to run as root.
  (cd / && "${as[@]}" "$(programs)/$1" "${@:2}" >&2)
}

stop() {
  [[ -L $link ]] || return 0
  local run
  run=$(readlink "$link")
  if [[ -f $run/db/postmaster.pid ]] && pg pg_ctl -D "$run/db" status 2>/dev/null; then
    pg pg_ctl -s -D "$run/db" -m immediate -w stop
  fi
  rm -rf "$run" "$link"
}

start() {
  if [[ ! -x $(programs)/initdb ]]; then
    apt-get update -qq >&2 || echo "apt-get update failed; using the lists on disk" >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends postgresql >&2
  fi
  local run
  run=$(mktemp -d /tmp/jaqldask-postgres.XXXXXX)
  ln -s "$run" "$link"
  [[ $EUID != 0 ]] || chown postgres "$run"
  pg initdb -A trust -U postgres -E UTF8 --locale=C --no-sync -D "$run/db" 2>"$run/initdb.log" ||
    { cat "$run/initdb.log" >&2; exit 1; }
  pg pg_ctl -s -D "$run/db" -l "$run/log" -w -o "-h 127.0.0.1 -p $port -k '' -F" start ||
    { cat "$run/log" >&2; exit 1; }
  echo "export POSTGRES_URL=postgresql://postgres@127.0.0.1:$port/postgres"
}

stop
[[ $1 == stop ]] || start
