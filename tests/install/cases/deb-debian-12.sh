# shellcheck shell=bash
# The deb installs on Debian 12, guards, and is purged.
try_deb 12 amd64
