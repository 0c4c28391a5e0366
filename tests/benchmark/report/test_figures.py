"""The statistical figures plot the values of their records."""

import json

import numpy as np
import pytest

from ggn.benchmark.report.figures.groups import draw_figure12
from ggn.benchmark.report.figures.times import draw_figure6
from ggn.benchmark.report.figures.violins import draw_figure9
from ggn.benchmark.report.inputs import ReportInputs


def create_inputs(directory, *records):
    paths = [directory / f"{seed}.json" for seed in range(len(records))]
    for path, record in zip(paths, records, strict=True):
        path.write_text(json.dumps({"device": "cpu", "gaussian": False, "measures": {}, **record}))
    (directory / "cc.json").write_text('{"nodes": 500}')
    fit = {"graph": "cc", "method": "rank1", "dim": 10, "ablation": "none", "recipe": "fast"}
    files = {"records": paths, "graphs": [directory / "cc.json"]}
    return ReportInputs(files, fits=[fit] * len(records), methods={"rank1": {"label": "Rank 1"}})


def test_bars_show_the_mean_time_and_its_deviation(tmp_path):
    records = [{"measures": {"fit_seconds": seconds}} for seconds in (2, 4, 6)]
    total, per_node = draw_figure6(create_inputs(tmp_path, *records)).axes
    assert (total.patches[0].get_height(), per_node.patches[0].get_height()) == (4, 8)
    assert total.lines[0].get_ydata().tolist() == [2, 6]


@pytest.mark.filterwarnings("ignore:vert")  # seaborn's own call of matplotlib
def test_boxes_show_the_recorded_quantiles_and_dots_each_seeds_median(tmp_path):
    records = [{"distributions": {"ancestors": [0, 2, median, 7, 10]}} for median in (3, 5)]
    (axes,) = draw_figure12(create_inputs(tmp_path, *records)).axes
    heights = {round(y, 6) for line in axes.lines for y in line.get_ydata()}
    assert heights == {0, 0.2, 0.4, 0.7, 1}
    dots = [y for each in axes.collections for _, y in each.get_offsets()]
    assert dots == pytest.approx([0.3, 0.5])


def test_violins_mark_the_median_even_of_a_bin_with_one_value(tmp_path):
    summary = {"x": [1, 2], "width": 1, "quantiles": [[1, 2, 3, 4, 9], [7] * 5], "line": [2, 1]}
    record = {"gaussian": True, "distributions": {"pearson_depth": summary}}
    (axes,) = draw_figure9(create_inputs(tmp_path, record)).axes
    (medians,) = (line for line in axes.lines if line.get_marker() == "o")
    assert medians.get_xydata().tolist() == [[1, 3], [2, 7]]
    assert np.allclose(axes.collections[-1].get_segments()[0], [[1, 2], [1, 4]])
    assert axes.lines[-1].get_ydata().tolist() == [3, 5]
