"""What a newcomer gets wrong, and the words that put it right."""

import pytest

TABLE = "--model linear-regression --site site --sigma 1 --rho 0.001 --box 10"


@pytest.fixture
def table(write):
    """Ten sites of 12 people, and four of 3."""
    sizes = enumerate([12] * 10 + [3] * 4)
    rows = [f"s{site},{20 + (site + 3) * row % 37}" for site, n in sizes for row in range(n)]
    return write("\n".join(["site,age", *rows]), "table.csv")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("box = .5", "numbers as 0.5"),
        ("box = 10^-6", "or 1e-6"),
        ("box = wide", "straight quotes"),
        (r'gaussian = "C:\Users\a.csv"', "paths with /"),
        ("box = [-3, 3]", "half-width of 3 stands for the range -3 to 3"),
        ("box = { age = [-3, 3] }", "half-width of 3 stands for the range -3 to 3"),
    ],
)
def test_a_value_written_as_in_another_program(refusal, write, line, advice):
    text = f"[prior]\n{line}\n[[clients]]\nn = 10\nfisher = 1\nrho = 1"
    assert advice in refusal("bound", write(text))


@pytest.mark.parametrize("term", ["log(age)", "age^2", "agee"])
def test_a_formula_is_no_column(refusal, table, term):
    message = refusal("bound", *TABLE.split(), "--data", table, "--covariates", term)
    assert ("needs a column of its own" in message) == (term != "agee")


def test_a_table_needs_a_model(refusal, table):
    assert "--data needs a --model" in refusal("bound", "--data", table)


def test_a_range_is_refused_by_its_flag(refusal, heart):
    assert "--vary rho:" in refusal("sweep", heart, "--vary", "rho=0:1")


def test_a_target_that_no_size_rules_out(run, heart):
    report = run("plan", heart, "--rmse", 1e4, "--vary", "n").stdout
    assert "not ruled out even with the least sample size" in report


def test_small_sites_are_not_said_to_supply_most(run, table):
    report = run("bound", *TABLE.split(), "--data", table, "--covariates", "age").stdout
    assert "12 of 14, by share (privacy is the limit for 10; 4 too small to rank)" in report
