"""What an instance and its worker agree on. Both import this.

An instance can send its worker two streams of bytes: what it writes to its link, and notes. A note is one of
the letters below and an argument. Only `BEGUN` comes before the script's first line, so only it is trusted: a
script that forges another can change how its own run ends, and nothing else.
"""

LINK_STREAM, NOTE_STREAM = 0, 1

BEGUN = b"b"
EXIT = b"x"  # with the exit status
SCRATCH = b"s"  # with the bytes and the entries that are in the scratch folder at the end
SLEEPING = b"z"
ALARM = b"a"  # with the seconds of processor time after which the run is to be ended
UNCOMPILED = b"c"  # with the path of a module of the standard library that it had to compile

# What an instance can see. Only `MEMORY_FOLDER` can be written, and it is not on the host's disk.
MEMORY_FOLDER = "/data"
LIBRARY_FOLDER = "/python-stdlib"
BYTECODE_FOLDER = "/bytecode"
ZONES_FOLDER = "/usr/share/zoneinfo"
MAILBOX_FOLDER = "/mailbox"

SCRATCH_FOLDER = f"{MEMORY_FOLDER}/fmap-scratch"
INBOX, HUNG_UP = "inbox", "hung-up"  # in a mailbox: all that has been sent, and a sign that no more will be


def bytecode_name(path: str) -> str:
    return path[1:].replace("/", ".") + "c"
