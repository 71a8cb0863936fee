"""Records that hold a whole project, with its own tests as their checks. `fmap mine` writes them.

`ProjectScript` is such a script as a value: it writes the script, reads one back, and turns changed files
into a repair that the grader runs like any other. Code is parsed here, and runs only in the sandbox.

- `project_script`: the files, the mends and the checks, and the script that holds them.
- `harness`: the text of what runs in such a script: its judge, its test runner and a stand-in for pytest.
- `project_prompt`: the code that a model is shown.
- `mends`: a change to a file, as whole top-level statements.
- `script_trials`: many repairs of one project, tried in one run.
- `varied_tests`: the same test with other literals, and what `fixed` sees in it.
- `without_variations`: a record with those taken out, for a model to practise on.
"""
