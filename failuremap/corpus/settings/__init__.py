"""Reading a corpus's settings. They may come from a stranger, so they are treated as untrusted input."""
