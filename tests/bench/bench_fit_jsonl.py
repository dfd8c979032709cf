"""CPU time of `aerostat fit --jsonl` for each model, with the JSON's reading and writing."""
import json
import os
import random
import resource
import subprocess
from pathlib import Path

AEROSTAT = Path(os.environ["AEROSTAT_BUILD"]) / "daemon/aerostat"
REGRESSORS = "barrier ols ridge lasso elastic_net bayesian_ridge sgd ransac".split()
CLASSIFIERS = "logistic gaussian_nb knn".split()
ACTIVE_BARRIER = {"kernel": "log_barrier", "repulsion_side": "above", "repulsion_ratio": 1,
                  "repulsion_point": -1, "repulsion_width": 0.5}


def make_data(rows, features):
    x = [[round(random.uniform(-2, 2), 5) for _ in range(features)] for _ in range(rows)]
    y = [round(sum(value / (j + 1) for j, value in enumerate(row)) + random.uniform(-0.5, 0.5), 5)
         for row in x]
    return x, y


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ms_a_problem(model, data, copies):
    x, y = data
    line = json.dumps({"model": model, "X": x, "query": x[:1],
                       "y": [int(value > 0) for value in y] if model in CLASSIFIERS else y,
                       "params": ACTIVE_BARRIER if model == "barrier" else {}})
    before_s = children_cpu_s()
    subprocess.run([AEROSTAT, "fit", "--jsonl"], input=(line + "\n") * copies, text=True,
                   stdout=subprocess.DEVNULL, check=True)
    return (children_cpu_s() - before_s) * 1000 / copies


def main():
    random.seed(1)
    small, large = make_data(60, 1), make_data(10_000, 20)
    print(f"{'fit --jsonl':<16}{'60x1 ms':>10}{'10000x20 ms':>14}")
    for model in REGRESSORS + CLASSIFIERS:
        print(f"{model:<16}{ms_a_problem(model, small, 1000):>10.3f}"
              f"{ms_a_problem(model, large, 2):>14.0f}")


if __name__ == "__main__":
    main()
