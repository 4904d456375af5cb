# shellcheck shell=bash
# The oldest that it supports: AlmaLinux 9's glibc 2.34, libcurl 7.76, OpenSSL 3.0, the libgcc_s of
# GCC 11 and libsystemd 249. They also meet all that the rpm requires of libraries.

# Three folders, because this libcurl was built for OpenSSL 1.1, and this libsystemd with GCC 12.
old=$(conda_folder sysroot_linux-64=2.34 libcurl=7.76 libsystemd0=249)
gcc=$(conda_folder libgcc-ng=11)
crypto=$(conda_folder openssl=3.0)
glibc=$old/x86_64-conda-linux-gnu/sysroot/lib64
gather_libraries "$glibc/ld-linux-x86-64.so.2" "$glibc" "$gcc/lib" "$old/lib" "$crypto/lib"
expect_match "$(strings "$WORK/libraries/libcurl.so.4")" '^7\.76\.[0-9]+$'

chmod +x "$WORK"/libraries/*
/usr/lib/rpm/elfdeps --provides "$WORK"/libraries/* | sort -u >"$WORK/provided"
rpm -qp --requires "$DIST/barostat-$VERSION-1.x86_64.rpm" | grep -F .so | sort -u >"$WORK/required"
expect grep -q '^libcurl' "$WORK/required"
expect_equal "$(comm -23 "$WORK/required" "$WORK/provided")" ''

boot 12 amd64
install_deb amd64
use_gathered_libraries
expect_guarding
expect_only_gathered_libraries
