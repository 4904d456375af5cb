# shellcheck shell=bash
# The same deb installs on Debian 13, guards, and is purged.
try_deb 13 amd64
