"""What a site needs so that its pages can run Python: its files, and what each page must allow and hold."""

from __future__ import annotations

from failuremap.site.browser.pyodide_release import DISTRIBUTION, engine_in


class BrowserOffer:
    """With the folder `pyodide`, the site holds the engine. Otherwise a page downloads it when asked to.

    `files` are by their addresses in the site. `allowed` has what a case's page adds to its content policy.
    """

    def __init__(self, pyodide: str | None, timeout: float) -> None:
        self.timeout = timeout
        self.files: dict[str, bytes] = {}
        for file, content in (engine_in(pyodide) if pyodide is not None else {}).items():
            stem, _, ending = file.name.rpartition(".")
            self.files[f"assets/{stem}.{file.sha256[:16]}.{ending}"] = content
        self.allowed = {"connect-src": DISTRIBUTION} if pyodide is None else {}
