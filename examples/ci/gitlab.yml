# Save as .gitlab-ci.yml. Set the variables READYGATE_URL and READYGATE_TOKEN (masked), and add a nightly schedule.
# `./evaluate` is your own script: it runs the benchmark and the injection test, and writes results/*.json.
variables:
  KIT: git+https://GIT_HOST/readygate.git@COMMIT#subdirectory=kit
  GIT_DEPTH: "0" # `push` asks git when the build last changed

.readygate:
  image: python:3.12
  before_script:
    - python -m venv /tmp/kit && /tmp/kit/bin/pip install "$KIT"
    - export PATH="$PATH:/tmp/kit/bin"
    - pip install -r requirements.txt

preview:
  extends: .readygate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - env -u READYGATE_TOKEN ./evaluate
    - set -o pipefail
    - readygate push --preview results/*.json | tee readygate.md
  artifacts:
    when: always
    expose_as: Readygate summary # a link on the merge request
    paths: [readygate.md]

gate:
  extends: .readygate
  rules: &on_main
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - readygate push
    - readygate gate

nightly:
  extends: .readygate
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - env -u READYGATE_TOKEN ./evaluate
    - readygate push results/*.json

deploy:
  stage: deploy
  needs: [gate]
  rules: *on_main
  script:
    - ./deploy
