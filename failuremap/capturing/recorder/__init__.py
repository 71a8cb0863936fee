"""The part of `fmap capture` that runs in the user's own tests, which nothing confines.

It needs only Python 3.9 and its library, as does the codec that it shares with grading.

- `keeper.py`: runs the test command, and ends it if `fmap` is killed
- `sitecustomize.py`: starts in each Python of the tests, and waits for the function's module
- `call_wrapper.py`: wraps the function, and notes each outermost call
- `method_wrapper.py`: wraps a method's class, and notes the life of each object
- `call_values.py`: writes a call's arguments and result
- `credentials.py`: keeps secrets out of what is written
- `journal.py`: knows which test is running, and stores the lines
"""
