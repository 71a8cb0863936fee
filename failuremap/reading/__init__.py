"""Reading records as recorded, with no run: `case.read_case` for `show`, `search.list_matching` for `list`.

- `case.py`: one record prepared for reading, on a terminal or a site
- `check_calls.py`: the call that each of its checks makes
- `case_view.py`: prints it
- `source_view.py`: prints its scripts, with long tables of fixtures folded
- `search.py`: which records match a query
- `listing_view.py`: prints them as a table
"""
