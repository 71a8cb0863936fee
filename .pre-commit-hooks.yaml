# fmap uses every core itself, and finds duplicate ids only within one call: hence require_serial.
- id: fmap-verify
  name: fmap verify
  description: Run the failure records in this commit, and compare them with their recordings.
  entry: fmap verify
  language: python
  additional_dependencies: [".[wasm]; sys_platform != 'linux'"]
  files: (?i)^records/(.*\.(zip|(json|jsonl|ndjson)(\.gz)?)|(.*/)?[^/.]+\.gz)$
  exclude: /(\.|__MACOSX/)
  require_serial: true

- id: fmap-gate
  name: fmap gate
  description: Judge the failure records that are new, changed or gone since HEAD, as the gate in CI will.
  entry: fmap gate
  args: [--base, HEAD]
  language: python
  additional_dependencies: [".[wasm]; sys_platform != 'linux'"]
  pass_filenames: false
  always_run: true # pre-commit does not count a deleted file as a change
  require_serial: true
  verbose: true # or pre-commit would hide the warnings of a gate that passes
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
