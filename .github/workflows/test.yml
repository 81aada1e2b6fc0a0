name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The linters' verdicts depend on their versions. As root, the tests also act as several users.
    container:
      image: debian:12
      options: --init --shm-size=2g
    timeout-minutes: 40
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: tests/run

  packages:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: packaging/build-packages
      - uses: actions/upload-artifact@v4
        with:
          name: debian-12-packages
          path: build-packages/*.deb
