"""A sweep's axes say what is varied, in its own units."""

import pandas as pd
import pytest

import vantrees as vt
from vantrees.display.shown import figure_of, report_of

RHO = "Privacy budget \N{GREEK SMALL LETTER RHO} (zCDP)"


def study(second=None, n=100):
    first = vt.Client(n=100, fisher=1, privacy=vt.ZCDP(0.01), count=2, name="north")
    other = vt.Client(n=n, fisher=1, privacy=second or first.privacy, name="east")
    return vt.Problem([first, other], vt.Box(9))


@pytest.mark.parametrize(
    ("problem", "vary", "at", "label", "values", "today"),
    [
        (study(), {"rho": "0.001,1"}, None, f"{RHO} at each site", [0.001, 1], 0.01),
        (study(), {"budget": "0.3x,7x"}, "east", f"{RHO} at east", [0.003, 0.07], 0.01),
        (study(vt.ZCDP(0.1)), {"rho": "1x,3x"}, None, f"{RHO} at the loosest", [0.1, 0.3], 0.1),
        (study(vt.PureDP(1)), {"budget": "1x,3x"}, None, "Privacy budget, as a mul", [1, 3], 1),
        (study(), {"n": "0.5x,2x"}, None, "Records at each site", [50, 200], 100),
        (study(n=31), {"n": "0.5x,2x"}, None, "Records in all", [116, 462], 231),
        (study(), {"count": "1x,10x"}, None, "Number of sites", [3, 30], 3),
        (study(), {"count": "1,10"}, None, "Number of sites", [2, 20], None),
        (study(), {"count": "1,10"}, "north", "Number of sites like north", [1, 10], 2),
    ],
)
def test_the_axis_has_the_quantity_itself(problem, vary, at, label, values, today):
    ((panel,),) = figure_of(vt.sweep(problem, vary, at=at)).rows
    assert panel.x.label.startswith(label)
    assert list(panel.marks[0].x) == values
    assert getattr(panel.marks[-1], "at", None) == today


def test_the_table_has_both_and_the_rows_keep_their_keys():
    sweep = vt.sweep(study(n=1000), {"n": "1x,2x"})
    table = report_of(sweep).sections[0].body
    assert table.header[:2] == ["n factor", "records in all"]
    assert [row[:2] for row in table.rows] == [["1x", "1,200"], ["2x", "2,400"]]
    assert [row["n_factor"] for row in sweep.rows] == [1, 2]


def test_the_csv_ends_with_what_the_multiples_come_to(tmp_path):
    vary = {"n": "1x,2x", "budget": "1x,3x"}
    vt.sweep(study(vt.ZCDP(0.1), n=1000), vary).to_csv(tmp_path / "grid.csv")
    found = pd.read_csv(tmp_path / "grid.csv").iloc[:, [0, 1, -2, -1]].to_dict("list")
    assert found == {
        "n_factor": [1, 2, 1, 2],
        "budget_factor": [1, 1, 3, 3],
        "records_in_all": [1200, 2400, 1200, 2400],
        "largest_rho": [0.1, 0.1, 0.3, 0.3],
    }


def test_a_total_that_depends_on_both_axes_stays_a_multiple():
    ((panel,),) = figure_of(vt.sweep(study(n=31), {"n": "1x,2x", "count": "1x,2x"})).rows
    assert panel.x.label == "Records, as a multiple of today's"


def test_ticks_are_plain_numbers():
    (axes,) = vt.sweep(study(), {"rho": "1e-3:1e3:3"}).plot().axes
    labels = [tick.get_text() for tick in axes.get_xticklabels()]
    assert "0.001" in labels
    assert not any("e" in label or "^" in label for label in labels[2:-2])


def test_a_range_with_one_power_of_ten_has_few_plain_ticks():
    (axes,) = vt.sweep(study(), {"n": "150,7000"}).plot().axes
    assert {"200", "1,000", "5,000"} < {tick.get_text() for tick in axes.get_xticklabels()}
    assert not axes.get_xticklabels(minor=True)
