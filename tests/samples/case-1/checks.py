import json

N = 1  # the variant, from 1 to 5
observations = []


def check(label, actual, expected):
    passed = actual == expected
    observations.append({"check": label, "actual": actual, "expected": expected, "passed": passed})


check("one item over", solve(10 * N + 1, 10), N + 1)
check("one item short", solve(10 * N - 1, 10), N)
check("full pages", solve(10 * N, 10), N)
check("no items", solve(0, 10), 0)

passed = all(observation["passed"] for observation in observations)
print(json.dumps({"observations": observations, "passed": passed}))
raise SystemExit(0 if passed else 1)
