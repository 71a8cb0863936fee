"""Finds the code to grade in a model's replies: `final_code.last_code_in`. Code is parsed here, never run.

`final_code`      the steps, in order
`chunks`          a statement that may not parse, and how much of a large reply is parsed
`code_blocks`     drops reasoning and wrapper tags, and finds the code in fences or among the prose
`reply_edits`     applies each diff or SEARCH/REPLACE block to `broken`
`answer_choice`   takes the last function or body that is not a stub or a quotation
`answer_needs`    drops the demonstration after it, and adds what it needs from other blocks
`mended_helpers`  which of the record's helpers a reply mends, and what must then be built again

For a project, or for targets other than one function, the reply is merged into the broken code:

`merged_reply`    those steps
`offered_code`    the reply's statements and edits
`file_edits`      applies an edit to a whole file
`placing`         which file and class each statement is for
`merging`         puts new statements and methods in the places of old ones

No step mends a syntax error, and none goes back to an earlier answer because of one. Comments here write
`solve` for the function that a repair must define, which the `RepairSpec` names.
"""
