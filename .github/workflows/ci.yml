name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CCACHE_DIR: ${{ github.workspace }}/build/ccache
      CCACHE_MAXSIZE: 1G
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: Prepare the runner
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq ccache debootstrap debian-archive-keyring
          # The fence's tests need user namespaces without root.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # No test may skip. Some need root, and some need Debian's packages.
      - name: Run every check
        run: >-
          sudo --preserve-env=CCACHE_DIR,CCACHE_MAXSIZE
          tools/fresh_root.sh --share-ccache "$RUNNER_TEMP/debian" .ci/run
