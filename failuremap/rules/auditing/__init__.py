"""Preparing programs for an audit, and turning its result into findings. Code is parsed here, never run."""
