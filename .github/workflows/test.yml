name: Test

on:
  push: { branches: [main] }
  pull_request:

permissions: { contents: read }

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    # Debian has Chromium as a plain package, and Ubuntu only as a snap.
    container: python:3.15
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
