name: fsguard check
description: Fail a pull request that changes protected paths until a listed person approves it.
branding:
  icon: shield
  color: blue

inputs:
  range:
    description: A range such as A...B to check in place of the pull request. No review counts.
    default: ""
  warn:
    description: Set to true to report without failing.
    default: "false"
  token:
    description: Reads the pull request's reviews.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # With -I, Python imports nothing from the checkout that is being judged.
    - name: Install fsguard
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/fsguard"
        "$RUNNER_TEMP"/fsguard/bin/python -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements-dev.lock" "$GITHUB_ACTION_PATH"

    - name: Check protected paths
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        RANGE: ${{ inputs.range }}
        WARN: ${{ inputs.warn }}
      run: |
        options=(--pull-request)
        if [ -n "$RANGE" ]; then options=("--range=$RANGE"); fi
        if [ "$WARN" = true ]; then options+=(--warn); fi
        "$RUNNER_TEMP"/fsguard/bin/python -I -m fsguard check --format github "${options[@]}"
