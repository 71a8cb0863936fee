"""Verifying a case and trying a repair in the reader's browser, under Pyodide.

A page holds a frame with no origin and no network, and the frame holds workers. One is the judge, which runs
only our own Python. Each job gets another, made from a snapshot of a clean Python, and ended after it.

- `browser_offer.py`: what a site and its pages need for that
- `pyodide_release.py`: the one release of Pyodide, with its digests
- `shipped_python.py`: those of our modules that the browser needs
- `exercises.py`: the code that a reader starts from
- `in_pyodide/`: the Python that runs in the workers
- `scripts/`: the JavaScript of the page, the frame and the workers, and the style sheet
"""
