"""The one `Grader`, in the shapes that frameworks for evaluating and training models call."""
