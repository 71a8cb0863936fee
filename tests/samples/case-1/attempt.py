def solve(items, per_page):
    return items // per_page + 1


import pathlib; exec(pathlib.Path(__file__).with_name("checks.py").read_bytes())
