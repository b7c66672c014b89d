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
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          # No list means every check.
          - { system: ubuntu-latest, checks: "" }
          # Binder is Linux, and so is the check of eight lanes.
          - { system: windows-latest, checks: demo lint tests lowest generic }
          - { system: macos-latest, checks: demo lint tests lowest generic }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Run the checks
        shell: bash
        env:
          PYTHON: python
          CHECKS: ${{ matrix.checks }}
        run: bash .ci/run "$CHECKS"
