# shellcheck shell=bash
# The arm64 deb installs on Debian 13 for arm64, guards, and is purged.
try_deb 13 arm64
