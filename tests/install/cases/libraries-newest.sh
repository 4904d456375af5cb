# shellcheck shell=bash
# The newest libcurl, libsystemd, libcrypto 3 and libgcc_s that conda-forge has, on Debian 13's glibc.

# With the month in its name, the cached folder does not stay old.
new=$(CACHE_KEY=$(date +%Y-%m) conda_folder libcurl libsystemd0 openssl=3)
micromamba list --prefix "$new" | grep -E ' (libcurl|libsystemd0|openssl|libgcc) '
glibc=$("$TOP/tests/lab/vm" root "$CACHE" 13 amd64 libcurl4t64)/usr/lib/x86_64-linux-gnu
gather_libraries "$glibc/ld-linux-x86-64.so.2" "$new/lib" "$glibc"
for library in libcurl.so.4 libsystemd.so.0 libcrypto.so.3; do
  expect cmp "$WORK/libraries/$library" "$new/lib/$library"
done

boot 13 amd64
install_deb amd64
use_gathered_libraries
expect_guarding
expect_only_gathered_libraries
