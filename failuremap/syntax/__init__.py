"""Takes Python apart, and never runs it. Most callers want `statements(parsed(source))`.

`parsing`              a stranger's code as a syntax tree
`scopes`               each mention of a name, and the scope that it belongs to
`masking`              searching text that is not parsed, apart from its strings and comments
`statement_splitting`  where top-level statements start and end
`statements`           the globals that each statement reads, binds and changes
`dependence`           the statements that a name needs
`near_duplicates`      whether two scripts differ only in names and layout
`sequence_diff`        how two lists of lines or words differ
"""
