"""Grading repairs: one, or a model's many."""
