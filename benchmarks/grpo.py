"""Take real GRPO steps through TRL with `failuremap.Reward`, and measure grading's share of the time.

Usage: python benchmarks/grpo.py [--steps N] [--records PATH...] [--model NAME]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import failuremap

# Its prompt and its repair are short, so that a very small model sometimes passes.
SHORT_RECORD = Path(__file__).parents[1] / "records/FA-99646.json"
GENERATIONS = 8


class TimedReward(failuremap.Reward):
    """It keeps the seconds and the rewards of each call."""

    def __init__(self, records: list[str]) -> None:
        super().__init__(records, partial=True)
        self.calls: list[tuple[float, list[float | None]]] = []

    def __call__(self, **columns) -> list[float | None]:
        start = time.perf_counter()
        rewards = super().__call__(**columns)
        self.calls.append((time.perf_counter() - start, rewards))
        return rewards


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--records", nargs="+", default=[str(SHORT_RECORD)])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, TimedReward(given.records) as reward:
        export = ["export", *given.records, "-o", f"{folder}/tasks", "--chat", "--split", "train=1"]
        subprocess.run([sys.executable, "-m", "failuremap", *export], check=True)
        config = GRPOConfig(
            output_dir=folder,
            max_steps=given.steps,
            num_generations=GENERATIONS,
            per_device_train_batch_size=GENERATIONS,
            max_completion_length=96,
            temperature=0.7,
            learning_rate=1e-5,
            use_cpu=not torch.cuda.is_available(),
            bf16=False,
            gradient_checkpointing=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            seed=1,
        )
        tasks = Dataset.from_json(f"{folder}/tasks/train.jsonl", cache_dir=folder)
        trainer = GRPOTrainer(given.model, reward_funcs=reward, args=config, train_dataset=tasks)
        before = [weights.detach().clone() for weights in trainer.model.parameters()]
        seconds = trainer.train().metrics["train_runtime"]
    print("| Step | Rewards | Seconds of grading |\n| --- | --- | --- |")
    for step, (taken, rewards) in enumerate(reward.calls, 1):
        print(f"| {step} | {' '.join('-' if r is None else f'{r:.2f}' for r in rewards)} | {taken:.2f} |")
    grading = sum(taken for taken, _ in reward.calls)
    moved = sum(not torch.equal(*pair) for pair in zip(before, trainer.model.parameters(), strict=True))
    print(f"\nGrading took {grading:.1f} of {seconds:.0f} s ({grading / seconds:.1%}).")
    print(f"{moved} of the model's {len(before)} tensors changed.")


if __name__ == "__main__":
    main()
