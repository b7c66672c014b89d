name: Checks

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
  checks:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # No list means every check. The lowest versions have no wheels for the newest Python.
          - { system: ubuntu-latest, python: "3.11", checks: "" }
          - { system: ubuntu-latest, python: "3.13", checks: demo tests }
          # Binder is Linux, and so is the check of eight lanes.
          - { system: windows-latest, python: "3.11", checks: demo lint tests lowest generic }
          - { system: macos-latest, python: "3.11", checks: demo lint tests lowest generic }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Run the checks
        shell: bash
        env:
          PYTHON: python
          CHECKS: ${{ matrix.checks }}
        run: bash .ci/run "$CHECKS"
