"""Whether a record's checks tell a right repair from a wrong one, and more tests where they may not.

`auditor.Auditor` serves `fmap audit`, the gate and the site. `hardening` serves `fmap harden`.

audits         the result of an audit, and the gate's findings for it
auditor        the steps: find a reference, kill its mutants, prove the survivors wrong
project_audit  those steps, for a record that holds a project
audit_report   audits as text and as JSON
withheld_code  what a site or a log may show of one
hardening      writing each record's hidden tests to a file
pasted_observe  the oracle's `observe`, for a closing check that calls it
"""
