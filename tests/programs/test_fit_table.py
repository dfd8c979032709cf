"""`aerostat fit FILE.csv`."""
import pytest

from programs.table_programs import Command

DROP = ["0,2600,4096\n", "1,2550,4096\n", "2,1500,4096\n", "3,900,4096\n", "4,640,4096\n"]
TRACE = "time,used_mib,max_mib\n" + "".join(DROP)
GRID = [(a, b) for a in range(5) for b in range(4)]
PLANE = "host,a,b,memory\n" + "".join(f"h{a}{b},{a},{b},{7 + 2 * a - 3 * b}\n" for a, b in GRID)
CLASSES = "a,label\n" + "".join(f"{a},{'calm' if a < 10 else '<surge>'}\n" for a in range(20))


@pytest.fixture
def fit(aerostat, tmp_path):
    return Command(aerostat, "fit", tmp_path)


def test_with_no_options_the_last_column_is_fitted_on_the_others(fit):
    words = " ".join(fit.text(PLANE).split())
    for expected in ("ols fit of memory on a, b", "Not used host (text)", "R^2 1.0000",
                     "7 (intercept) 2 a -3 b"):
        assert expected in words


def test_columns_and_queries_by_name(fit):
    answer = fit.json(PLANE, "-y", "A", "-x", "memory,3", "-q", "b=1,memory=24", "-q", "7,0")
    assert answer["terms"] == ["memory", "b"]
    assert answer["query_prediction"] == pytest.approx([10, 0], abs=1e-9)


@pytest.mark.parametrize("rows", [DROP, DROP[::-1]])
def test_recency_and_the_floor_give_the_worked_example(fit, rows):
    arguments = ["time,used_mib,max_mib\n" + "".join(rows), "--recency", "inverse", "-q", "5"]
    assert fit.json(*arguments)["query_prediction"] == pytest.approx([28.38], abs=0.01)
    barred = fit.json(*arguments, "--floor", "512", "--set", "repulsion_width=200")
    assert barred["query_prediction"] == pytest.approx([563.65], abs=0.01)


def test_a_weight_counts_as_repeating_the_row(fit):
    weighted = fit.json("x,y,n\n0,0,1\n1,3,2\n2,1,1\n9,9,0\n", "--weights", "n")
    repeated = fit.json("x,y\n0,0\n1,3\n1,3\n2,1\n")
    for key in ("coef", "intercept", "r_squared", "rms_error"):
        assert weighted[key] == pytest.approx(repeated[key])
    assert repeated["r_squared"] == pytest.approx(0.5 / 6.75)


def test_polynomial_terms_are_named_in_order(fit):
    text = "a,b,y\n" + "".join(f"{a},{b},{5 * a * b + b * b}\n" for a, b in GRID)
    answer = fit.json(text, "--set", "degree=2")
    assert dict(zip(answer["terms"], answer["coef"])) == pytest.approx(
        {"a": 0, "b": 0, "a^2": 0, "a*b": 5, "b^2": 1}, abs=1e-8)


def test_an_empty_target_is_predicted_and_other_holes_are_named(fit):
    text = fit.text("x;y\n1;2,5\n;9\n2;5\n4;\nTotal;16,5\n")
    assert "2; 1 left out for a missing value, first on line 3; 1 of totals left out" in text
    assert "x = 4: 10\n" in text


def test_dates_and_sizes(fit):
    text = "Time,Used\n2027-01-14 10:00,512 MiB\n2027-01-14 10:01,1 GiB\n"
    answer = fit.json(text, "-q", "2027-01-14 10:03")
    assert (answer["target"], answer["query_prediction"]) == ("Used (MiB)", [pytest.approx(2048)])


@pytest.mark.parametrize("text", [
    "Label,load\n2027/01/14 10:00:00,3\n2027/01/14 10:05:00,4\n",
    "load,timestamp\n3,1799920800\n4,1799921100\n",
])
def test_a_date_is_never_the_default_target(fit, text):
    assert fit.json(text)["target"] == "load"


def test_a_single_column_is_fitted_on_its_row_number(fit):
    assert fit.json("use\n10\n20\n30\n", "-q", "row=4")["query_prediction"] == [pytest.approx(40)]


@pytest.mark.parametrize("model", ["barrier", "ols", "ridge", "lasso", "elastic_net",
                                   "bayesian_ridge", "sgd", "ransac"])
def test_each_regression(fit, model):
    assert fit.json(PLANE, "--model", model, "--plot", "out.svg")["r_squared"] > 0.7
    assert "perfect fit" in fit.svg_texts("out.svg")


@pytest.mark.parametrize("model", [[], ["-m", "gaussian_nb"], ["-m", "knn"]])
def test_each_classifier_takes_named_classes(fit, model):
    text = fit.text(CLASSES, *model, "-q", "1", "-q", "18", "--plot", "out.svg")
    assert "a = 1: calm" in text and "a = 18: <surge>" in text and "accuracy 100.0%" in text
    assert {"calm", "<surge>"} <= set(fit.svg_texts("out.svg"))
    assert len(fit.json(CLASSES, *model, "-q", "1")["query_probability"]) == 1


def test_names_stay_text(fit):
    text = fit.text(b"</text><a>,\x1b[2J\xff\n1,2\n2,5\n", "--plot", "out.svg")
    assert "\x1b" not in text
    assert {"</text><a>", "\\x1b[2J\\xff"} <= set(fit.svg_texts("out.svg"))


@pytest.mark.parametrize("contents, arguments, message", [
    ("x,y\n1,2\n2,oops\n3,4\n", [], 'line 3: "oops" in column "y" is not a number'),
    ("x,y\n1,2 ms\n2,3 s\n", [], "another unit"),
    ("x,y,weights\n1,2,-1\n", [], "line 2: the weight -1 is negative"),
    ("x,y\n", [], "no rows"),
    (PLANE, ["-x", "host"], '"h00" in column "host" is not a number'),
    (PLANE, ["-y", "size"], 'has no column "size"; it has "host", "a"'),
    (PLANE, ["-q", "1"], "one value for each of: a, b"),
    (PLANE, ["-m", "forest"], "choose from"),
    (PLANE, ["--set", "depth=3"], 'unknown parameter "depth"'),
    (TRACE, ["--plot", "in.csv"], "will not overwrite"),
])
def test_refusals_name_the_cause(fit, contents, arguments, message):
    assert message in fit.error(contents, *arguments)


def test_help_lists_the_models(fit):
    assert "bayesian_ridge" in fit.call("--help").stdout
    assert "--help" in fit.call(code=2).stderr
