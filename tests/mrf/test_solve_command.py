"""UAI files, and `grabseg solve` on them."""

import json
import math
import re
from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from grabseg import GrabsegError
from grabseg.cli.main import grabseg
from grabseg.io import uai
from grabseg.mrf import FREE

# Rain (2 labels) makes the lawn dry, damp or wet (3), and a wet lawn makes wet shoes (2).
LAWN = """BAYES
3
2 3 2
3
1 0
2 0 1
2 1 2

2
0.8 0.2
6
0.7 0.3 0.0
0.1 0.3 0.6
6
1.0 0.0
0.6 0.4
0.1 0.9
"""
WET_SHOES = 0.8 * 0.3 * 0.4 + 0.2 * (0.3 * 0.4 + 0.6 * 0.9)

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, model=LAWN, evidence=None):
        (tmp_path / "m.uai").write_bytes(model if isinstance(model, bytes) else model.encode())
        if evidence is not None:
            (tmp_path / "m.evid").write_text(evidence)
            options += ("--evidence", "m.evid")
        return CliRunner().invoke(grabseg, ["solve", "m.uai", *options], catch_exceptions=False)

    return run


def test_the_most_probable_explanation(solve):
    result = solve("--json", evidence="1 2 1")
    report = json.loads(result.stdout)
    assert report["labels"] == [1, 2, 1]
    assert report["energy"] == pytest.approx(-math.log(0.2 * 0.6 * 0.9))
    assert "junction-tree" in result.stderr
    assert solve().stdout == "MPE\n3 0 0 0\n"


def test_the_probability_of_evidence(solve):
    report = json.loads(solve("--task", "pr", "--json", evidence="1 2 1").stdout)
    assert report["log_z"] == pytest.approx(math.log(WET_SHOES))
    task, value = solve("--task", "PR", evidence="1\n1 2 1\n").stdout.split()
    assert (task, float(value)) == ("PR", pytest.approx(math.log10(WET_SHOES)))


def test_marginals_have_each_variables_own_length(solve):
    rain = 0.2 * (0.3 * 0.4 + 0.6 * 0.9) / WET_SHOES
    wet = 0.2 * 0.6 * 0.9 / WET_SHOES
    task, *numbers = solve("--task", "mar", evidence="1 2 1").stdout.split()
    expected = [3, 2, 1 - rain, rain, 3, 0, 1 - wet, wet, 2, 0, 1]
    assert (task, [float(n) for n in numbers]) == ("MAR", pytest.approx(expected))


@pytest.mark.parametrize("solver", ["auto", "gibbs"])
def test_samples_obey_the_evidence_and_the_seed(solve, solver):
    options = "--task", "sample", "--solver", solver, "--sweeps", "3000", "--json", "--seed"
    first, again, other = (solve(*options, seed, evidence="1 2 1").stdout for seed in "112")
    assert first == again != other
    rain, _, shoes = np.mean(json.loads(first)["samples"], axis=0)
    assert (rain, shoes) == (pytest.approx(0.2 * 0.66 / WET_SHOES, abs=0.04), 1)


def test_a_bound_is_never_passed_off_as_the_value(solve):
    result = solve("--task", "pr", "--solver", "mean-field", "--json", "--quiet")
    report = json.loads(result.stdout)
    assert "log_z" not in report
    assert -1 < report["log_z_lower"] < 0
    assert "not exact" in result.stderr


def test_standard_input_is_read():
    result = CliRunner().invoke(grabseg, ["solve", "-"], input=LAWN)
    assert result.stdout == "MPE\n3 0 0 0\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LAWN.replace("\n", "\r\n"),
        LAWN.replace("\n", " # a remark\r"),
        LAWN.lower().replace("\n", "\t"),
        LAWN.replace("0.8", "8E-1").replace("0.0", "0e-999"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(solve, text):
    assert solve("--task", "mar", model=text).stdout == solve("--task", "mar").stdout


@pytest.mark.parametrize(
    ("model", "evidence", "cause"),
    [
        ("", None, "m.uai: the file ends too early"),
        (b"\x1f\x8b\x08", None, "unpack it"),
        ("3 2 2 2", None, "MARKOV or BAYES"),
        ("MARKOV 3 2 2 2\n1\n3 0 1 2\n8 1 1 1 1 1 1 1 1", None, "line 3: a factor has 3 variables"),
        ("MARKOV 1 2 1 2 0 5", None, "from 0 to 0, not 5"),
        ("MARKOV 1 2 1 2 0 0 4 1 1 1 1", None, "variable 0 twice"),
        ("MARKOV 1 0 0", None, "number of labels"),
        ("MARKOV 99999999999999 2", None, "ends too early"),
        ("MARKOV 2 90000 90000 1 2 0 1", None, "pass the limit"),
        ("MARKOV 1 2 1 1 0 2 0 0", None, "probability 0"),
        (LAWN[:-5], None, "ends too early"),
        (LAWN + "7", None, "line 18: found '7' after"),
        (LAWN.replace("\n6\n", "\n4\n"), None, "line 11: expected a table of 6"),
        *((LAWN.replace("0.8", bad), None, f"line 10: .*{bad}") for bad in ("nan", "-0.8", "0,8")),
        *((LAWN.replace("0.8", bad), None, f"line 10: .*{bad}") for bad in ("1e400", "1e-400")),
        (LAWN, "", "m.evid: the file ends too early"),
        (LAWN, "1 3 0", "m.evid: line 1: an observed variable runs from 0 to 2"),
        (LAWN, "1 0 2", "label of variable 0 runs from 0 to 1"),
        (LAWN, "2 0 1 0 0", "two different labels"),
        (LAWN, "2\n1 0 1\n1 2 1", "m.evid: "),
        (LAWN, "2 0 0 1 2", "probability 0"),
    ],
)
def test_bad_input_gets_one_line(solve, model, evidence, cause):
    result = solve(model=model, evidence=evidence)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert re.search(cause, result.stderr)


def test_a_file_past_the_limit_is_refused(solve, monkeypatch):
    monkeypatch.setattr(uai, "MAX_FILE_BYTES", 50)
    assert "larger than the limit" in solve().stderr


@quick
@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_the_energy_is_minus_the_log_of_the_product_of_the_factors(rng):
    sizes = rng.integers(1, 4, size=3)
    scopes = [rng.permutation(3)[: rng.integers(3)] for _ in range(rng.integers(7))]
    tables = [rng.choice([0, 0.1, 0.5, 2, 7, 1e-200], size=tuple(sizes[scope])) for scope in scopes]
    lists = [sizes, *scopes, *(np.ravel(table) for table in tables)]
    lines = [" ".join(map(str, [len(items), *items])) for items in lists]
    model = uai.parse_model("\n".join(["MARKOV", lines[0], str(len(scopes)), *lines[1:]])).model
    for x in map(np.array, product(*map(range, sizes))):
        factors = [table[*x[scope]] for scope, table in zip(scopes, tables, strict=True)]
        assert model.energy(x) == pytest.approx(
            -sum(map(math.log, factors)) if all(factors) else np.inf
        )


WORDS = st.sampled_from(["0", "1", "2", "3", "-1", "0.5", "1e308", "inf", "²", "9" * 5000, "#", ""])


@quick
@given(st.dictionaries(st.integers(0, len(LAWN.split()) - 1), WORDS, max_size=3))
def test_a_damaged_model_is_read_or_refused(changes):
    text = " ".join(changes.get(place, word) for place, word in enumerate(LAWN.split()))
    try:
        model, sizes = uai.parse_model(text)
    except GrabsegError as error:
        assert len(str(error)) < 200
    else:
        assert model.unary.shape == (len(sizes), sizes.max(initial=1))


@quick
@given(st.lists(WORDS, max_size=6))
def test_damaged_evidence_is_read_or_refused(words):
    sizes = np.array([2, 3, 2])
    try:
        observed = uai.parse_evidence(" ".join(words), sizes)
    except GrabsegError as error:
        assert len(str(error)) < 200
    else:
        assert np.all((observed >= FREE) & (observed < sizes))
