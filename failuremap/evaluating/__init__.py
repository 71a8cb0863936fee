"""Evaluating a model: `export`, `try`, `score` and `compare`, and adapters for training and for Inspect.

- `tasks.py`: a record as a prompt and a test
- `splits.py`: shares related records among splits
- `exporting.py`: `fmap export`
- `trying.py`: `fmap try`
- `samples.py`: reads a model's replies
- `scores.py`: the score of a task, and of a model
- `scoring.py`: `fmap score`
- `estimates.py`: pass@k, its standard error, and a test of significance
- `score_report.py`: writes a score
- `stored_scores.py`: reads one back
- `comparing.py`: `fmap compare`
- `comparison_report.py`: writes a comparison
- `reward.py`: grades as rewards, for TRL and verl
- `agent_tool.py`: the recorded checks, as a tool for a model
- `inspect_task.py`: the task for Inspect
- `inspect_solvers.py`: how it asks a model
- `inspect_scorer.py`: how it scores one
"""
