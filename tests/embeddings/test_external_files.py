"""Embeddings that other tools wrote: their layouts, keys and geometries."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import CASES

import ggn

ROUND4 = CASES / "round4"
EDGES, INTEGER_EDGES = ROUND4 / "base_toy.tsv", ROUND4 / "base_toy_ints.tsv"
PYKEEN = ROUND4 / "116b_pykeen_run"
EXPECTED_MAP = pytest.approx(0.781407, abs=1e-6)
_TABLE = pd.read_csv(ROUND4 / "113_ball_c01.tsv", sep="\t", header=None, index_col=0)
IDS, BALL = _TABLE.index.tolist(), _TABLE.to_numpy() * np.sqrt(0.1)
_SQUARES = np.square(BALL).sum(1, keepdims=True)
LORENTZ = np.hstack([1 + _SQUARES, 2 * BALL]) / (1 - _SQUARES)


def compute_map(embedding, graph=EDGES, **options):
    return ggn.evaluate(graph, embedding, **options)["map"]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("graph", "name", "options"),
    [
        (EDGES, "112_lorentz.tsv", []),
        (EDGES, "112_lorentz.tsv", ["--geometry", "Lorentz"]),
        (EDGES, "113_ball_c01.tsv", ["--geometry", "poincare:0.1"]),
        (EDGES, "113_ball_c01.tsv", ["--geometry", "poincare:-0.1"]),
        (ROUND4 / "base_toy.obo", "115_iri_words.txt", []),
        (EDGES, "117b_list_cell.csv", []),
        (EDGES, "119_long_token.txt", []),
        (INTEGER_EDGES, PYKEEN / "entities.npy", ["--ids", PYKEEN / "entity_to_id.tsv"]),
    ],
)
def test_cases(cli, graph, name, options):
    result = cli("evaluate", graph, ROUND4 / name, "--json", *options)
    assert json.loads(result.stdout)["map"] == EXPECTED_MAP


@pytest.mark.parametrize("geometry", [None, "poincare"])
def test_ball_of_other_curvature_needs_its_curvature(geometry):
    with pytest.raises(ggn.GgnError, match="poincare:C for a ball of curvature"):
        compute_map(ROUND4 / "113_ball_c01.tsv", geometry=geometry)


def test_rounded_norms_are_clipped_and_reported(caplog):
    assert compute_map(ROUND4 / "118_rim_rounded.tsv") == pytest.approx(0.80, abs=0.01)
    assert "clipped the norm of 5 rows" in caplog.text


def test_row_numbers_without_id_map_are_reported(caplog):
    compute_map(PYKEEN / "entities.npy", INTEGER_EDGES)
    assert "row i is node i; --ids" in caplog.text


@pytest.mark.parametrize(
    "points", [np.roll(LORENTZ, -1, 1), LORENTZ * 3, LORENTZ.astype(np.float32), LORENTZ.round(6)]
)
def test_lorentz_conventions(points):
    assert compute_map(ggn.VectorEmbedding(IDS, points)) == EXPECTED_MAP


def test_unused_keys_do_not_affect_the_geometry():
    for points in (BALL, LORENTZ):
        unused = {key: np.full(points.shape[1], 9.0) for key in ("the", "x" * 300)}
        assert compute_map(unused | dict(zip(IDS, points, strict=True))) == EXPECTED_MAP


def generate_vectors(kind):
    rng = np.random.default_rng(0)
    points, sides = rng.normal(size=(len(IDS), 4)), rng.uniform(0.1, 2, (len(IDS), 4))
    is_first = (np.arange(len(IDS)) == 0)[:, None]
    return {
        "box": np.hstack([points, points + sides - 3 * is_first * [1, 0, 0, 0]]),
        "gaussian": np.hstack([points, sides]),
        "normal": points,
        "short": points / 10,
        "unit": np.trunc(points / np.linalg.norm(points, axis=1, keepdims=True) * 1000) / 1000,
        "positive": np.abs(points),
        "ball with an outlier": BALL * np.where(is_first, 4, 1),
        "ball that is not filled": BALL * 0.8,
        "hyperboloid with an outlier": LORENTZ + is_first,
        "boxes with inverted sides": np.hstack([points, points + sides - 0.15]),
        "gaussians with a zero variance": np.hstack([points, sides * ~is_first]),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "geometry"),
    [(x, x) for x in ("box", "gaussian")]
    + [(x, "cosine") for x in ("normal", "short", "unit", "positive")],
)
def test_geometry_is_detected(cli, tmp_path, kind, geometry):
    ggn.VectorEmbedding(IDS, generate_vectors(kind)).save(path := tmp_path / "m.npz")
    for command in (["evaluate", EDGES, path], ["nearest", path, IDS[0]]):
        assert cli(*command).stdout == cli(*command, "--geometry", geometry).stdout != ""


@pytest.mark.parametrize(
    ("kind", "geometry"),
    [
        ("ball with an outlier", "poincare"),
        ("ball that is not filled", "poincare"),
        ("hyperboloid with an outlier", "lorentz"),
        ("boxes with inverted sides", "box"),
        ("gaussians with a zero variance", "gaussian"),
    ],
)
def test_approximate_match_is_never_scored_by_cosine(kind, geometry):
    model = ggn.VectorEmbedding(IDS, generate_vectors(kind))
    with pytest.raises(ggn.GgnError, match=f"resemble the geometry {geometry}"):
        compute_map(model)
    assert 0 < compute_map(model, geometry="cosine") < 1


@pytest.mark.parametrize(
    "template",
    ["<http://purl.obolibrary.org/obo/TOY_{}>", "https://example.org/toy#TOY_{}", "toy_{}"],
)
def test_key_spellings(template):
    keys = [template.format(key.removeprefix("TOY:")) for key in IDS]
    assert compute_map(ggn.VectorEmbedding(keys, BALL)) == EXPECTED_MAP


def test_two_iris_of_one_node_are_rejected():
    keys = [f"http://{host}.example/{IDS[0]}" for host in "ab"] + IDS[1:]
    with pytest.raises(ggn.GgnError, match=f"lacks 1 .*{IDS[0]}"):
        compute_map(ggn.VectorEmbedding(keys, np.vstack([BALL[:1], BALL])))


@pytest.mark.parametrize("has_shape", [False, True])
def test_punctuation_keys_in_text_formats(tmp_path, has_shape):
    keys = ["the", '"', "#", ",", "'s", "new york", *IDS]
    rows = np.vstack([np.ones((6, 5)), BALL])
    lines = [f"{key} {' '.join(map(str, row))}" for key, row in zip(keys, rows, strict=True)]
    path = write_lines(tmp_path / "v.txt", [f"{len(keys)} 5"] * has_shape + lines)
    assert compute_map(path) == EXPECTED_MAP


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize(
    "format_vector",
    [
        lambda x: str(x.tolist()),
        lambda x: str(list(x)),
        lambda x: np.array2string(x, precision=17),
        lambda x: f"tensor({x.tolist()}, dtype=torch.float64)",
        lambda x: " ".join(map(str, x)),
        lambda x: "{" + ",".join(map(str, x)) + "}",
    ],
)
def test_vector_in_one_cell(tmp_path, separator, format_vector):
    frame = pd.DataFrame({"id": IDS, "embedding": list(map(format_vector, BALL))})
    frame.to_csv(tmp_path / "v.txt", sep=separator)
    np.testing.assert_allclose(ggn.load(tmp_path / "v.txt").vectors, BALL)


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_unquoted_list_after_a_space(tmp_path, convert):
    lines = [f"{key} {convert(row)}" for key, row in zip(IDS, BALL.round(7), strict=True)]
    model = ggn.load(write_lines(tmp_path / "v.txt", lines))
    np.testing.assert_allclose(model.vectors, BALL, atol=1e-7)


def test_json_object_is_read_and_pickle_is_rejected(tmp_path):
    lines = [json.dumps(dict(zip(IDS, BALL.tolist(), strict=True)), indent=1)]
    assert compute_map(write_lines(tmp_path / "v.json", lines)) == EXPECTED_MAP
    with pytest.raises(ggn.GgnError, match="is a pickle"):
        ggn.load(write_lines(tmp_path / "v.pt", lines))


def test_dataframe_with_a_column_of_vectors():
    assert compute_map(pd.DataFrame({"node": IDS, "embedding": list(BALL)})) == EXPECTED_MAP


def test_abbreviated_vector_is_rejected(tmp_path):
    path = write_lines(tmp_path / "v.csv", ["id,vector", "a,[0.1 0.2 ... 0.3]"])
    with pytest.raises(ggn.GgnError, match=r"line 2: '\.\.\.' is not a number"):
        ggn.load(path)


def test_integer_columns_are_not_coordinates(tmp_path):
    frame, path = pd.DataFrame(BALL, IDS).add_prefix("x").reset_index(), tmp_path / "v.csv"
    frame.to_csv(path, header=False)
    assert compute_map(path) == EXPECTED_MAP
    frame.assign(depth=np.arange(len(IDS)) % 5).to_csv(path, index=False)
    with pytest.raises(ggn.GgnError, match=r"column 7 \(depth\) has integers"):
        compute_map(path)


ID_MAPS = {
    "lines.txt": IDS,
    "header.txt": ["node", *IDS],
    "entity2id.txt": [len(IDS), *(f"{key}\t{k}" for k, key in enumerate(IDS))],
    "entities.dict": [f"{k}\t{key}" for k, key in enumerate(IDS)][::-1],
    "from_one.csv": ["index,id", *(f"{k},{key}" for k, key in enumerate(IDS, 1))],
    "object.json": [json.dumps({key: k for k, key in enumerate(IDS)}, sort_keys=True)],
    "list.json": [json.dumps(IDS)],
}


@pytest.mark.parametrize("name", ID_MAPS)
def test_id_maps(tmp_path, name):
    assert compute_map(BALL, ids=write_lines(tmp_path / name, ID_MAPS[name])) == EXPECTED_MAP


def test_id_map_for_text_without_ids(cli, tmp_path):
    np.savetxt(vectors := tmp_path / "v.txt", BALL)
    ids = write_lines(tmp_path / "ids.txt", IDS)
    assert compute_map(vectors, ids=IDS) == EXPECTED_MAP
    cli("export", vectors, "--ids", ids, "-o", tmp_path / "t.tsv")
    assert compute_map(tmp_path / "t.tsv") == EXPECTED_MAP
    expected = cli("nearest", ROUND4 / "117b_list_cell.csv", IDS[0]).stdout
    assert cli("nearest", vectors, IDS[0], "--ids", ids).stdout == expected != ""


def test_invalid_id_maps_are_rejected(tmp_path):
    _, *lines = (PYKEEN / "entity_to_id.tsv").read_text().splitlines()
    vectors, path = PYKEEN / "entities.npy", tmp_path / "ids.tsv"
    with pytest.raises(ggn.GgnError, match="add a header that names them `index` and `label`"):
        compute_map(vectors, INTEGER_EDGES, ids=write_lines(path, lines))
    write_lines(path, ["index\tlabel", *lines])
    assert compute_map(vectors, INTEGER_EDGES, ids=path) == EXPECTED_MAP
    with pytest.raises(ggn.GgnError, match="has 120 ids for 121 rows"):
        compute_map(BALL, ids=IDS[1:])
    with pytest.raises(ggn.GgnError, match="keys are row numbers"):
        compute_map(ROUND4 / "112_lorentz.tsv", ids=IDS)
