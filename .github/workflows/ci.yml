# actionlint accepts this file. It has not run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests make mounts, cgroups and namespaces, and their orphans need a process to reap them.
      options: --privileged --init
    env:
      CCACHE_MAXSIZE: 500M
    steps:
      - name: Install what the actions need
        run: |
          apt-get -qq update
          apt-get -qq install -y --no-install-recommends bzip2 ca-certificates git zstd
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # For etcd and the Kubernetes programs.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/barostat/clang-tidy
          key: checks-${{ github.sha }}
          restore-keys: checks-
      - run: .ci/run
