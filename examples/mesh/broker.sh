#!/bin/sh
# Usage: broker.sh HOST PORT STORE MAX_FILE_STORE AUTH_PORT
set -e

# Debian puts the server in /usr/sbin, which is often not on a user's PATH.
if ! server=$(PATH="$PATH:/usr/sbin" && command -v "${NATS_SERVER:-nats-server}"); then
  echo "nats-server is not installed. Install it, then run stackwright local up again:" >&2
  echo "  Debian, Ubuntu:  sudo apt-get install nats-server" >&2
  echo "  macOS:           brew install nats-server" >&2
  exit 127
fi

# npm writes this file last.
[ -f node_modules/.package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund
node configure.js "$@"
exec "$server" --config run/nats.conf
