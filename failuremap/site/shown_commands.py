"""The commands that a page shows. Each has the options of the build, so it gives what the page says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from failuremap.record.findings import Code
from failuremap.sandbox.options import RECORDED, Environment, Runner, RunOptions
from failuremap.sizes import MIB
from failuremap.verifying.rows import Row

_USUAL = RunOptions()
_IN_A_REMEDY = re.compile(r"(?<=`)fmap [^`]+(?=`)")


@dataclass(frozen=True, slots=True)
class Build:
    """How a site was built, whether by options or by settings. `audit_seed` is None without audits."""

    environment: Environment
    options: RunOptions
    repeat: int
    strict: bool
    audit_seed: int | None


@dataclass(frozen=True, slots=True)
class Commands:
    """For the record that is downloaded as `stem` and `.json`. `twin` is an earlier one with its id."""

    build: Build
    row: Row
    stem: str
    twin: str | None
    must_withhold: bool  # packing it as it is would publish a withheld repair

    @property
    def python(self) -> str:
        return self.row.python or self.build.environment.python

    @property
    def verify(self) -> str:
        return self.whole(f"fmap verify {self.twin}.json RECORD" if self.twin else "fmap verify RECORD")

    @property
    def grade(self) -> str:
        """The repair is the reader's own. Trusting it changes nothing, unless the record is ungradable."""
        return self.whole(f"fmap try RECORD {self.stem}-solve.py --trust-repairs")

    def remedy(self, code: Code) -> str:
        return _IN_A_REMEDY.sub(lambda found: self.whole(found[0]), code.remedy)

    def whole(self, command: str) -> str:
        """The command with its RECORD and CASE named, and with each option that it needs and lacks."""
        words = command.replace("RECORD", f"{self.stem}.json").replace("CASE", f"{self.stem}-case").split()
        further = (option for option in self._options(words[1]) if option.split()[0] not in words)
        return " ".join([*words, *further])

    def _options(self, command: str) -> Iterator[str]:
        build = self.build
        if command == "unpack" and self._has(Code.SOURCE_DIGEST):
            yield "--accept-edits"
        if command == "pack" and self.must_withhold:
            yield "--withhold-fixed"
        if command == "audit" and build.audit_seed:
            yield f"--seed {build.audit_seed}"
        if command == "verify" and build.repeat > 1:
            yield f"--repeat {build.repeat}"
        if command == "verify" and build.strict:
            yield "--strict"
        if command in ("verify", "try", "audit", "pack"):
            yield from self._running(is_a_verdict=command == "verify")

    def _running(self, *, is_a_verdict: bool) -> Iterator[str]:
        """A page never tells its reader to run a script unconfined, nor names a path of this machine."""
        options, runner = self.build.options, self.build.environment.runner
        if runner != Runner.FORK:
            yield f"--runner {runner}"
        if is_a_verdict and options.python == RECORDED:
            yield f"--python {RECORDED}"
        elif runner != Runner.WASM and (options.python or (is_a_verdict and self._has(Code.PYTHON_VERSION))):
            yield f"--python python{'.'.join(self.python.split('.')[:2])}"
        if options.timeout != _USUAL.timeout:
            yield f"--timeout {options.timeout:g}"
        if options.memory != _USUAL.memory:
            megabytes, rest = divmod(options.memory, MIB)
            yield f"--memory {options.memory}" if rest else f"--memory {megabytes}M"

    def _has(self, code: Code) -> bool:
        return any(finding.code is code for finding in self.row.findings)
