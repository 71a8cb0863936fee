"""What a reader of an alert can do about each code."""

from failuremap.model.finding import Code

_REPACK = "Make changes with `fmap unpack` and `fmap pack`, which fill in the recordings and the digests."
_RERECORD = (
    "The script does not do what the record says. If the record was edited by hand, undo that. If it names "
    "another version of Python, try `--python recorded`. If it verifies there, and the new Python only words "
    "its output differently, record it again with `fmap rerecord`."
)

REMEDIES = {
    Code.UNREADABLE: "Mend the JSON at the line and column that the message gives.",
    Code.TOO_LARGE: "Make the record smaller than the limit that the message names.",
    Code.SCHEMA: "Mend the field that the message names. `fmap schema` prints the schema.",
    Code.INCONSISTENT: _REPACK,
    Code.DUPLICATE_ID: "Give the newer record an id of its own. `fmap new` draws a free one.",
    Code.SOURCE_DIGEST: f"Undo the edit to the script. {_REPACK}",
    Code.CASE_DIGEST: f"Undo the edit, or seal the record again. {_REPACK}",
    Code.OBSERVATION: _RERECORD,
    Code.EXIT_CODE: _RERECORD,
    Code.STDOUT: _RERECORD,
    Code.TIMEOUT: "Make the script quicker, or raise `--timeout`.",
    Code.MEMORY: "Make the script use less memory, or raise `--memory`.",
    Code.OUTPUT_LIMIT: "Make the script print and write less.",
    Code.CRASH: "Run the script from `fmap unpack` to see why it ends before it prints its result.",
    Code.OUTCOME: "Change the checks so that `broken` and `attempt` fail one, and `fixed` passes all.",
    Code.FLAKY: "Remove what depends on the order of a set, on the clock or on unseeded randomness.",
    Code.REMOVED: "Restore the record, retire its id in the settings, or pass `--allow-removals`.",
    Code.STDERR: _RERECORD,
    Code.PYTHON_VERSION: _RERECORD,
    Code.ROUNDED: "Restore the integer from `stdout`, and keep the record away from tools that round.",
    Code.FIXTURES_DIFFER: "Give every stage the same checks, with the same expected values.",
    Code.WEAK_CHECKS: "Add a check that the wrong repair fails. `fmap audit` shows a call that proves it.",
    Code.SANDBOX: "This says nothing about the record. `fmap doctor` tells what the machine lacks.",
    Code.INCONCLUSIVE: "WebAssembly can confirm a record, but not refute one. Verify it on Linux.",
    Code.WEAKENED: "Restore what was lost, unless that was meant. `fmap diff` shows the change.",
    Code.NEAR_DUPLICATE: "Give both records one family or evaluation group, or drop the copy.",
    Code.KNOWN_FAILURE: "Remove or correct the record's entry under `known_failures` in the settings.",
    Code.LOOSENED: "Restore the setting, unless that was meant. `--no-strict` lets the change pass.",
    Code.UNAUDITED: "Mend the record or its oracle, as the message says. `fmap audit` tries it again.",
}
