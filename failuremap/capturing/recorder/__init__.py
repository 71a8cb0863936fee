"""The part of `fmap capture` that runs in the user's own tests, which nothing confines.

It lives here because it shares the grader's codec, and like that it needs only Python 3.9 and its library.
`keeper` runs the command, `sitecustomize` waits for the function's module, and `recorder` wraps the function.
`running` knows the test, `snapshots` writes values, `credentials` finds secrets, and `journal` stores lines.
"""
