name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      # torch's CPU build, for `make` and for conda's pip.
      UV_TORCH_BACKEND: cpu
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # `make` installs its own 3.14, and `make test-install` tests both.
          python-version: "3.15"
      # The runner has conda.
      - run: .ci/run
