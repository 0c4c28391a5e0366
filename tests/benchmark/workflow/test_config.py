import datetime

import pytest
import yaml
from helpers import CASES, ROOT

from ggn import GgnError
from ggn.apps.registry import register_applications
from ggn.baselines.registry import BASELINES
from ggn.benchmark.workflow import fits
from ggn.benchmark.workflow.config import resolve_config
from ggn.benchmark.workflow.gpus import Hardware
from ggn.benchmark.workflow.run import WorkflowRun

register_applications()
DEFAULTS = yaml.safe_load((ROOT / "config.yaml").read_text())


BASE = str(CASES / "00_base.obo")


def resolve_quick(**changes):
    return resolve_config(DEFAULTS | changes, "quick")


def test_a_preset_sets_keys_that_can_be_overridden():
    assert resolve_quick()["baselines"] == BASELINES
    full = resolve_quick(preset="full", release="bundled")
    assert (full["run"], full["release"], list(full["graphs"])) == (
        "full",
        "bundled",
        ["bp", "cc", "mf"],
    )


@pytest.mark.parametrize(
    ("raw", "normalized"),
    [
        ({"graphs": "BP, go:cc"}, {"graphs": ["bp", "cc"]}),
        ({"sweep_dims": ["10", "20"]}, {"sweep_dims": [10, 20]}),
        ({"sweep_dims": 10}, {"sweep_dims": [10]}),
        ({"release": datetime.date(2021, 1, 1)}, {"release": "2021-01-01"}),
        ({"preset": "Full", "recipe": "PAPER"}, {"preset": "full", "recipe": "paper"}),
        ({"methods": "Rank4", "baselines": "Lin"}, {"methods": ["rank4"], "baselines": ["lin"]}),
        ({"epochs": "null", "run": 7}, {"run": "7"}),
        (
            {"epochs": "1e3", "dim": 8.0, "side_seeds": {"cc": "2"}},
            {"epochs": 1000, "dim": 8, "side_seeds": {"cc": 2}},
        ),
        (
            {"budget_scale": "0.5", "citation_graphs": "DBLP; cora"},
            {"budget_scale": 0.5, "citation_graphs": ["dblp", "cora"]},
        ),
        (
            {"graphs": {"path": BASE, "condense": "True", "relations": "is_a,part_of"}},
            {"graphs": [{"path": BASE, "condense": True, "relations": ["is_a", "part_of"]}]},
        ),
        (
            {"baseline_settings": {"line": {"samples": "1e3", "directed": "false"}}},
            {"baseline_settings": {"line": {"samples": 1000, "directed": False}}},
        ),
        (
            {"task_methods": {"held_out": "Lin, RANK2"}},
            {"task_methods": {"held_out": ["lin", "rank2"]}},
        ),
    ],
)
def test_values_are_normalized(raw, normalized):
    assert resolve_quick(**raw) == resolve_quick(**normalized)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"epoch": 3}, "unknown key 'epoch'; did you mean 'epochs'"),
        ({"epoch": None}, "unknown key 'epoch'"),
        ({"downloads": {"tries": 1}}, "unknown key 'downloads.tries'"),
        (
            {"presets": DEFAULTS["presets"] | {"mine": {"seed": 1}}},
            "unknown key 'presets.mine.seed'",
        ),
        ({"preset": "fast"}, "preset: 'fast' is unknown"),
        ({"seeds": 0}, "seeds: .* greater than or equal to 1"),
        ({"run": "../x"}, "run: '../x' must be a name"),
        ({"run": "published"}, "is reserved"),
        ({"release": "go.obo"}, "goes in `ontology`"),
        ({"ontology": "absent.obo"}, "no file 'absent.obo'"),
        ({"graphs": ["cc", "xx"]}, "'xx' is not bp, cc, mf or a file"),
        ({"baselines": ["deepwalks"]}, "did you mean 'deepwalk'"),
        ({"baseline_settings": {"line": {"sample": 1}}}, "did you mean 'samples'"),
        ({"baseline_settings": {"line": {"samples": "many"}}}, "must be like"),
        ({"dim": 2.5}, "dim: .*integer"),
        ({"side_seeds": 0}, "side_seeds: .*greater than"),
        ({"side_seeds": {"cc": 0}}, "side_seeds.cc: .*greater than"),
        ({"methods": ["rank4-margn"]}, "did you mean 'rank4-margin'"),
        (
            {"graphs": [{"path": BASE, "relation": "is_a"}]},
            "'graphs.0.relation'; did you mean 'relations'",
        ),
        ({"task_methods": {"heldout": ["lin"]}}, "did you mean 'held_out'"),
        ({"task_methods": {"held_out": ["linn"]}}, "did you mean 'lin'"),
        ({"embeddings": {"mine": {"cc+hold0": BASE}}}, "no task has a data set 'cc.hold0'"),
        ({"embeddings": {"mine": {"cc+held0": "absent"}}}, "no file 'absent'"),
        ({"embeddings": {"mine": {"cc": {"path": BASE, "id": BASE}}}}, "did you mean 'ids'"),
        ({"embeddings": {"mine": {"cc": {"path": BASE, "ids": "absent"}}}}, "no file 'absent'"),
        ({"embeddings": {"mine": {"cc": {"path": BASE, "geometry": "x"}}}}, "one of .*lorentz"),
        ({"embeddings": {"mine": {"cc+held0": BASE}}, "prediction_seeds": 2}, "for cc.held1"),
        ({"embeddings": {"lin": {}}}, "reserved for a built-in"),
        ({"embeddings": {"$(x)": {}}}, "must be a name"),
    ],
)
def test_errors_name_their_cause(changes, cause):
    with pytest.raises(GgnError, match=cause):
        resolve_quick(**changes)


def test_the_first_releases_config_file():
    old, new = (
        resolve_config(yaml.safe_load((CASES / "format1/config.yaml").read_text())),
        resolve_quick(threads=2),
    )
    # Later releases know of more downloads.
    assert old["downloads"].pop("files").items() <= new["downloads"].pop("files").items()
    assert old == new


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"preset": "full", "graphs": "cc"}, True),
        ({"release": "2020-10-06"}, False),
        ({"release": "2021-01-01"}, False),
        ({"ontology": BASE}, False),
        ({"preset": "paper"}, False),
    ],
)
def test_only_the_default_run_may_fall_back(changes, expected):
    assert resolve_config(DEFAULTS | changes)["may_fall_back"] == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {"bp": 1, "cc": 1, "mf": 1}),
        ({"paper_seeds": {"cc": 2}}, {"cc": 2}),
        ({"paper_seeds": 0}, 0),
        ({"preset": "quick"}, 0),
    ],
)
def test_a_gpu_extends_the_paper_recipe_unless_paper_seeds_is_set(changes, expected):
    run = WorkflowRun(resolve_config(DEFAULTS | changes), Hardware("auto", 1, 4))
    assert run.config["paper_seeds"] == expected


def test_the_methods_of_held_out():
    def list_stems(**changes):
        return [fit.stem for fit in fits.create_task_selector("held_out")(resolve_quick(**changes))]

    assert list_stems(baselines=["lin", "wang"]) == [
        f"cc/{name}/seed0" for name in ("wang", "rank4-d10", "rank4-margin-d10")
    ]
    files = {"whole": {"cc": BASE}, "fair": {"cc+held1": BASE}}
    actual = list_stems(
        task_methods={"held_out": ["line", "rank2", "fair"]}, embeddings=files, seeds=2
    )
    assert actual == ["cc/line/seed0", "cc/rank2-d10/seed0", "cc/fair/seed1"]


def test_a_file_is_a_graph():
    path = str(CASES / "19b_no_header.tsv")
    assert resolve_quick(graphs=[path])["graphs"] == {"19b-no-header": {"path": path}}


def test_every_graph_gets_the_same_models_and_unseeded_methods_run_once():
    planned = fits.SCORECARD(resolve_quick(preset="full"))
    models = {g: {fit[1:4] for fit in planned if fit.graph == g} for g in ("bp", "cc", "mf")}
    assert models["bp"] == models["cc"] == models["mf"]
    on_cc = [fit.method for fit in planned if fit.graph == "cc"]
    assert (on_cc.count("lin"), on_cc.count("arope"), on_cc.count("line")) == (1, 1, 3)
    for fit in planned:
        assert fits.Fit.from_variant(*fit.stem.split("/")[:2]) == fit._replace(seed=0)
