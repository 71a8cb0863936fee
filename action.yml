name: fmap gate
description: Run the failure records that a change adds or edits, and fail unless they reproduce.
branding:
  icon: check-circle
  color: green

inputs:
  paths:
    description: The files and folders that hold the corpus, one a line. The default is the settings' paths on both sides, or records.
    default: ""
  base:
    description: The revision to compare with. The default is the pull request's base, or what a push replaced.
    default: ""
  allow-removals:
    description: Set to true to let records be deleted.
    default: "false"
  audit:
    description: Set to true to warn of new or changed records whose checks let a wrong repair pass.
    default: "false"
  args:
    description: Further options for fmap, separated by spaces, such as "--strict --timeout 30".
    default: ""

runs:
  using: composite
  steps:
    - name: Install fmap
      shell: bash
      # -I, since the current folder is the pull request's, and a venv.py there would run unconfined.
      run: |
        python=python3 programs=bin extra=
        if [[ "$RUNNER_OS" == Windows ]]; then python=python programs=Scripts; fi
        if [[ "$RUNNER_OS" != Linux ]]; then extra='[wasm]'; fi
        "$python" -I -m venv "$RUNNER_TEMP/fmap-action"
        "$RUNNER_TEMP/fmap-action/$programs/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH$extra"

    - name: Judge the records
      shell: bash
      env:
        BASE: ${{ inputs.base || github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        GIVEN_BASE: ${{ inputs.base }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        CHOSEN_BASE: ${{ inputs.base || github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        PATHS: ${{ inputs.paths }}
        ALLOW_REMOVALS: ${{ inputs.allow-removals }}
        AUDIT: ${{ inputs.audit }}
        ARGS: ${{ inputs.args }}
      # macOS has bash 3.2, which lacks mapfile, and under `set -u` takes an empty array for an unset one.
      run: |
        if [[ -z "$GIVEN_BASE" && -n "$PULL_HEAD" && "$(git rev-parse -q --verify 'HEAD^2')" == "$PULL_HEAD" ]]; then
          # GitHub has merged the pull request into its base branch, which may have moved on since base.sha.
          BASE=$(git rev-parse 'HEAD^1')
        elif [[ -z "$CHOSEN_BASE" && ! "$BASE" =~ ^0*$ && "$(git rev-parse --is-shallow-repository)" == false ]]; then
          # After a force-push, no branch leads to the old commit.
          git cat-file -e "$BASE^{commit}" 2>/dev/null || git fetch --quiet --no-tags -- origin "$BASE" || true
          if ! git merge-base "$BASE" HEAD >/dev/null 2>&1; then
            echo "::notice::What this push replaced is gone or unrelated, so the whole corpus is verified."
            BASE=
          fi
        fi
        if [[ "$BASE" =~ ^0*$ ]]; then
          # A scheduled run, or a branch's first push, has nothing to compare with.
          command=(verify --all --repeat 5)
        else
          command=(gate "--base=$BASE")
          if [[ "$ALLOW_REMOVALS" == true ]]; then command+=(--allow-removals); fi
          if [[ "$AUDIT" == true ]]; then command+=(--audit); fi
        fi
        set -f # ARGS is split into words, and none of them is a pattern
        command+=(--format github $ARGS --)
        while IFS= read -r path; do
          if [[ "$path" == *[![:space:]]* ]]; then command+=("$path"); fi
        done <<<"$PATHS"
        programs=bin
        if [[ "$RUNNER_OS" == Windows ]]; then programs=Scripts; fi
        "$RUNNER_TEMP/fmap-action/$programs/fmap" "${command[@]}"
