# Each job runs some steps of .ci/run, which installs what they need. No job has a GPU.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  steps:
    strategy:
      fail-fast: false
      matrix:
        steps:
          - format page deploy types spills lint
          - tests minimal model origins
          - peers video
          - stand-in python
          - wheel
    runs-on: ubuntu-24.04
    # The steps install Debian's packages, as root.
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -q && apt-get install -qy --no-install-recommends python3-pip python3-venv
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run ${{ matrix.steps }}
      - if: matrix.steps == 'wheel'
        uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: target/wheels/*.whl

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag frameseam .
      - run: docker run --detach --publish 127.0.0.1:8080:8080 --env FRAMESEAM_NO_TOKEN=1 frameseam
      - run: >
          curl --fail --retry 10 --retry-all-errors --data-binary @samples/rocket.jpg --output small.jpg
          'localhost:8080/composite?width=100'
