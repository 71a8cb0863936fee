"""Verifying a case and trying a repair in the reader's browser, under Pyodide.

- `browser_offer.py`: what a site and its pages need for that
- `pyodide_release.py`: the one release of Pyodide, with its digests
- `exercises.py`: the code that a reader starts from
"""
