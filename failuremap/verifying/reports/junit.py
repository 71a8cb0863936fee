"""JUnit XML: a test case for each record."""

from __future__ import annotations

import shutil
import tempfile
import time
from dataclasses import asdict
from typing import TextIO
from xml.etree import ElementTree

from failuremap.sandbox.options import Environment
from failuremap.verifying.reports.ci_remarks import file_in_checkout, remarks, subject
from failuremap.verifying.rows import Row, Status, Summary
from failuremap.writing.escaping import inert, no_commands_in_xml


class JUnitWriter:
    """Writes JUnit XML. The totals must come first, so test cases wait in a temporary file until the end."""

    def __init__(self, stream: TextIO, environment: Environment) -> None:
        self._stream = stream
        self._environment = environment
        self._cases = tempfile.TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
        self._started = time.monotonic()

    def write(self, row: Row) -> None:
        case = ElementTree.Element("testcase", classname=inert(row.origin), name=subject(row))
        if file := file_in_checkout(row):
            case.set("file", inert(file))
        if found := remarks(row):
            detail = ElementTree.SubElement(case, _tag(row))
            detail.text = "\n".join(map(str, found))
            chief = found[row.findings.index(row.chief_finding)]
            if detail.tag != "system-out":
                detail.attrib.update(type=str(chief.code), message=chief.text)
            if chief.line:
                case.set("line", str(chief.line))
        self._cases.write(_line(case))

    def finish(self, summary: Summary) -> None:
        tests = summary.records + (summary.settings is not None)
        totals = (
            f'name="fmap" tests="{tests}" failures="{summary.unexcused}" errors="{summary.errors}" '
            f'time="{time.monotonic() - self._started:.3f}"'
        )
        properties = ElementTree.Element("properties")
        for name, value in asdict(self._environment).items():
            text = ", ".join(value) if isinstance(value, tuple) else str(value).lower()
            ElementTree.SubElement(properties, "property", name=name, value=text)
        self._stream.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n')
        self._stream.write(f'  <testsuite {totals} skipped="{summary.known_failures}">\n{_line(properties)}')
        with self._cases as cases:
            cases.seek(0)
            shutil.copyfileobj(cases, self._stream)
        self._stream.write("  </testsuite>\n</testsuites>\n")


def _tag(row: Row) -> str:
    if row.status is Status.ERROR:
        return "error"
    return "failure" if row.fails_the_run else "system-out" if row.known_failure is None else "skipped"


def _line(element: ElementTree.Element) -> str:
    return f"    {no_commands_in_xml(ElementTree.tostring(element, 'us-ascii').decode())}\n"
