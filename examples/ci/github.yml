# Save as .github/workflows/readygate.yml. Set the variable READYGATE_URL and the secret READYGATE_TOKEN.
# `./evaluate` is your own script: it runs the benchmark and the injection test, and writes results/*.json.
name: Readygate

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  READYGATE_URL: ${{ vars.READYGATE_URL }}
  KIT: git+https://GIT_HOST/readygate.git@COMMIT#subdirectory=kit

defaults:
  run:
    shell: bash # with pipefail, so that `tee` hides no exit code

jobs:
  readygate:
    runs-on: ubuntu-latest
    # A fork's pull request gets no secrets.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `push` asks git when the build last changed
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the kit and the agent
        run: |
          pipx install "$KIT"
          pip install -r requirements.txt

      - name: Evaluate
        if: github.event_name != 'push'
        run: ./evaluate

      - name: Preview the pull request
        if: github.event_name == 'pull_request'
        run: readygate push --preview results/*.json | tee -a "$GITHUB_STEP_SUMMARY"
        env:
          READYGATE_TOKEN: ${{ secrets.READYGATE_TOKEN }}

      - name: Push the build and ask the gate
        if: github.event_name == 'push'
        run: |
          readygate push
          readygate gate
        env:
          READYGATE_TOKEN: ${{ secrets.READYGATE_TOKEN }}

      - name: Push the night's results
        if: github.event_name == 'schedule'
        run: readygate push results/*.json
        env:
          READYGATE_TOKEN: ${{ secrets.READYGATE_TOKEN }}

  deploy:
    needs: readygate
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: ./deploy
