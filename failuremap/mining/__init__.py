"""`fmap mine`: a sealed record for each commit whose own tests fail before it and pass after.

`mining_report.mine_and_report` is the entry point. The repository may be a stranger's, so here its files are
only read from git and parsed: its code runs in the sandbox. The records' scripts are those of `projects`.

- `miner`: many commits, with the folder of records and the journal by which a run resumes.
- `commit_mining`: one commit, from its files to the scripts of its stages.
- `commit_files`: the files that its tests may need.
- `steadiness`: keeping only the checks that come out alike in every run.
- `record_proof`: recording the stages, then verifying and grading the record.
- `skips`: the reasons for which a commit gives no record.
- `history`: commits and their files, from git's plumbing.
- `project_layout`: which files are the package, which are tests, and what an install would add.
- `fix`: what the commit changed in the package, and so the targets.
- `suite`: the files of tests, as they are for learning and as they are in a record.
- `docstring_tests`: more tests, from the examples in the targets' docstrings.
- `assertions`: finding a test's assertions, and rewriting each to report what it sees.
- `expectations`: which expressions only say what is expected, so that they can be left out.
- `pruning`: leaving out the tests that are not wanted, and whatever only they use.
- `learning`: running the tests as they were written, before the fix and after it. `learning.py.txt` does it.
- `chosen_checks`: which tests become checks, and what each demands.
- `example`: the failing example that a prompt shows, and the variations that guard against a special case.
- `near_misses`: an attempt, from a part of the fix or a small mistake in it.
- `prompt_code`: the code that a prompt shows.
- `record_fields`: the prose, the licence and the provenance.
- `mining_report`: the table of reasons, and the JSON report.
"""
