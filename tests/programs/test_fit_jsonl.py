"""`aerostat fit --jsonl`, and the library as another program installs and uses it."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

DROP = {"model": "barrier", "X": [[0], [1], [2], [3], [4]], "y": [2600, 2550, 1500, 900, 640],
        "weights": [1 / 5, 1 / 4, 1 / 3, 1 / 2, 1], "query": [[5]],
        "params": {"repulsion_ratio": 1, "repulsion_point": 512, "repulsion_width": 200,
                   "kernel": "log_barrier", "repulsion_side": "above"}}
LABELS = [0, 0, 1, 0, 1]
REPORT = {"query_prediction", "converged", "optimality", "solver", "n_iter"}
LINE = REPORT | {"coef", "intercept", "objective"}


def problem(**changes):
    return json.dumps({**DROP, **changes}).encode()


def model(name, y=DROP["y"], **params):
    return problem(model=name, y=y, params=params)


def run(aerostat, data, *arguments):
    return subprocess.run([aerostat, "fit", "--jsonl", *arguments], input=data,
                          capture_output=True, timeout=120)


def answers(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_refused_then_carries_on(aerostat, line, cause):
    result = run(aerostat, line + b"\n" + problem())
    refusal, answer = answers(result)
    assert list(refusal) == ["error"] and cause in refusal["error"]
    assert answer["query_prediction"] == pytest.approx([563.65], abs=0.005)
    assert result.returncode == 1


@pytest.mark.parametrize("name, y, keys", [
    *[(name, DROP["y"], LINE) for name in "barrier ols ridge lasso elastic_net sgd".split()],
    ("bayesian_ridge", DROP["y"], LINE | {"query_std"}),
    ("ransac", DROP["y"], LINE | {"inlier_mask"}),
    ("logistic", LABELS, LINE | {"query_probability"}),
    ("gaussian_nb", LABELS, REPORT | {"query_probability"}),
    ("knn", LABELS, REPORT | {"query_probability"}),
])
def test_each_model_answers_with_its_keys(aerostat, name, y, keys):
    result = run(aerostat, model(name, y))
    assert result.returncode == 0
    assert set(answers(result)[0]) == keys


@pytest.mark.parametrize("solver", ["newton", "fg", "sg", "sag", "iag"])
def test_the_named_solver_runs(aerostat, solver):
    assert answers(run(aerostat, model("logistic", LABELS, solver=solver)))[0]["solver"] == solver


def test_untidy_input_gives_the_same_answers(aerostat):
    untidy = problem(model="Barrier", note="ignored", params={**DROP["params"], "alpha": None})
    result = run(aerostat, b"\xef\xbb\xbf" + problem() + b"\r\n \r\n\n" + untidy)
    assert result.returncode == 0
    assert answers(result) == answers(run(aerostat, problem())) * 2


BAD_LINES = [
    (b'{"X": [[1]', "bad JSON at column"),
    (b'{"X": "\xff"}', "bad JSON"),
    (problem().decode().encode("utf-16"), "UTF-16"),
    (b'{"y": [1], "y": [2]}', "duplicate"),
    (b"[1]", "JSON object"),
    (b"{}", "X is missing"),
    (problem(y=[1, 2, float("nan"), 4, 5]), "NaN"),
    (problem(y=[1, 2, -float("inf"), 4, 5]), "Infinity"),
    (problem(y=[1, 2, None, 4, 5]), "y[2] is not a number"),
    (problem(y=[1, 2, 1e200, 4, 5]), "beyond 1e100"),
    (problem(y=[1, 2]), "y has length 2, but X has 5 rows"),
    (problem(y=None), "y must be a list"),
    (problem(X=[]), "empty"),
    (problem(X=[[]] * 5), "empty"),
    (problem(X=[0, 1, 2, 3, 4]), "list of rows"),
    (problem(X=[[0], [1, 2], [2], [3], [4]]), "ragged rows: X[1]"),
    (problem(X=[[0], ["1"], [2], [3], [4]]), "X[1][0] is not a number"),
    (problem(query=[[1, 2]]), "query[0] has 2 columns"),
    (problem(query=[5]), "query[0] must be a row"),
    (problem(weights=[1, 1, -1, 1, 1]), "negative"),
    (problem(weights=[0] * 5), "all zero"),
    (problem(params=[1]), "params must be an object"),
    (model("forest"), 'unknown model "forest"'),
    (model("ridge", kernel="cauchy"), 'unknown parameter "kernel": ridge takes alpha'),
    (model("barrier", kernel="box"), 'unknown kernel "box"'),
    (model("barrier", l1_ratio=0.6, repulsion_ratio=0.6), "sum to more than 1"),
    (model("barrier", repulsion_ratio=-1), "repulsion_ratio must"),
    (model("barrier", repulsion_width=0), "repulsion_width must be positive"),
    (model("barrier", alpha="1"), "alpha must be a number"),
    (model("lasso", alpha=-1), "alpha must"),
    (model("elastic_net", l1_ratio=2), "l1_ratio must"),
    (model("ols", fit_intercept=1), "true or false"),
    (model("ols", degree=1.5), "whole number"),
    (model("ols", degree=11), "degree must"),
    (model("ols", max_iter=0), "max_iter must"),
    (model("ols", tol=-1), "tol must"),
    (model("logistic", LABELS, C=0), "C must"),
    (model("logistic", [0, 1, 2, 0, 1]), "two classes"),
    (model("logistic", [1] * 5), "both classes"),
    (model("knn", LABELS, k=0), "k must"),
    (model("knn", [0, 0.5, 1, 0, 1]), "class labels"),
    (model("knn"), "too many classes"),
    (problem(params={**DROP["params"], "fit_intercept": False}), "infeasible"),
    (problem(X=[[1] * 501] * 5), "too many columns"),
    (problem(X=[[1] * 8] * 5, params={"degree": 10}), "polynomial terms"),
]


@pytest.mark.parametrize("line, cause", BAD_LINES, ids=[cause for _, cause in BAD_LINES])
def test_a_bad_line_is_named_and_the_next_is_answered(aerostat, line, cause):
    assert_refused_then_carries_on(aerostat, line, cause)


@pytest.mark.parametrize("make, cause", [
    (lambda: b"1" * ((64 << 20) + 1), "64 MiB"),
    (lambda: b"[" * 2_100_000, "too many rows"),
    (lambda: problem(X=[[1] * 3] * 40_000, params={"degree": 10}), "rows times terms"),
    (lambda: problem(model="knn", params={"k": 20_000}, X=[[1]] * 20_000, y=[0] * 20_000,
                     weights=None, query=[[1]] * 1000), "too many query rows"),
])
def test_an_oversized_problem_is_refused(aerostat, make, cause):
    assert_refused_then_carries_on(aerostat, make(), cause)


def test_no_input_and_stray_arguments_are_errors(aerostat):
    empty, stray = run(aerostat, b""), run(aerostat, b"", "problems.jsonl")
    assert empty.returncode == 1 and b"empty" in empty.stderr
    assert stray.returncode == 2 and b"standard input" in stray.stderr


def test_help_lists_the_models_and_their_parameters(aerostat):
    result = run(aerostat, b"", "--help")
    assert result.returncode == 0
    assert b"--jsonl" in result.stdout and b"repulsion_side=auto|above|below" in result.stdout


def test_the_documented_program_builds_against_the_installed_library(build, tmp_path):
    def output(*command, **environment):
        return subprocess.run(command, env={**os.environ, **environment}, cwd=tmp_path, check=True,
                              stdout=subprocess.PIPE, text=True).stdout

    output("meson", "install", "-C", build, "--no-rebuild", "--tags=devel", "--destdir", tmp_path)
    package, = tmp_path.rglob("aerostat-regression.pc")
    flags = output("pkg-config", "--cflags", "--libs", package.stem,
                   PKG_CONFIG_PATH=str(package.parent), PKG_CONFIG_SYSROOT_DIR=str(tmp_path),
                   PKG_CONFIG_ALLOW_SYSTEM_CFLAGS="1", PKG_CONFIG_ALLOW_SYSTEM_LIBS="1").split()
    options = {option["name"]: option["value"] for option in
               json.loads(output("meson", "introspect", "--buildoptions", build))}
    if options["b_sanitize"] != "none":
        flags.append("-fsanitize=" + options["b_sanitize"])
    if options["b_coverage"]:
        flags.append("--coverage")
    targets = json.loads(output("meson", "introspect", "--targets", build))
    library, = (target for target in targets if target["name"] == package.stem)
    compiler = library["target_sources"][0]["compiler"]

    manual = (Path(__file__).parents[2] / "docs/regression.md").read_text()
    (tmp_path / "example.c").write_text(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    output(*compiler, "-std=c11", "-Wall", "-Werror", "example.c", *flags)
    assert output("./a.out") == "563.65\n"
