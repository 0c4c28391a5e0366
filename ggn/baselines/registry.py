"""The registry of methods. The rules import it, so it imports only the standard library."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ggn.baselines.entry import Method, build_linear_cost, estimate_ggn_cost
from ggn.baselines.module_groups import (
    GGN_TRAINING,
    GRAPH2GAUSS,
    INFORMATION_CONTENT,
    TORCH,
    qualify_modules,
)
from ggn.baselines.predictors import EMBEDDING_PREDICTORS, EQUAL_SIZE
from ggn.core.limits import MAX_RANK
from ggn.gaussians.settings import OBJECTIVES


def _build_classic(
    label: str, year: int, repository: str | None = None, engines: bool = False
) -> Method:
    settings = {"engine": ("formulas", "formulas", "goatools")} if engines else {}
    fit, origin = "ggn.baselines.classic:create_classic_model", ("Classic", year, repository)
    fixed = {"measure": label.lower()}
    modules = (
        qualify_modules("baselines", "goatools_engine similarity_formulas") + INFORMATION_CONTENT
    )
    return Method(label, fit, settings, fixed=fixed, modules=modules, seeded=False, origin=origin)


def _build_svd(kind: str) -> Method:
    return Method(
        f"SVD-{kind}",
        "ggn.baselines.svd:factorize_closure",
        {"dim": 200, "iterations": 7},
        fixed={"transpose": kind == "des"},
        effort=("iterations",),
        modules=INFORMATION_CONTENT,
        cost=build_linear_cost(0.2, 0.2, 0.2),
        origin=("Matrix factorization", None, None),
    )


def _build_softmax(name: str) -> Method:
    return Method(
        name,
        f"ggn.baselines.anc2vec:fit_{name}",
        {"dim": 200, "epochs": (30, 100, 100), "sampled_classes": (1024, 1024, 0)},
        effort=("epochs",),
        modules=("ggn.graph2gauss.adam", *TORCH, *INFORMATION_CONTENT),
        cost=build_linear_cost(4, 12, 200),
        neural=True,
        gpu_speedup=2,
        origin=("Neural network", 2022, _GITHUB + "sinc-lab/anc2vec"),
    )


def _build_ggn(form: str, objective: str) -> tuple[str, Method]:
    name, label = form, form.capitalize().replace("Rank", "Rank ")
    if objective != "paper":
        name, label = f"{name}-{objective}", f"{label}, {objective} (ours)"
    shape = {"rank": int(form[4:])} if form.startswith("rank") else {"covariance": form}
    fit, fixed = "ggn.gaussians.fit:fit_variant", {**shape, "objective": objective}
    modules = (*GGN_TRAINING, f"ggn.gaussians.objectives.{objective}")
    return name, Method(
        label,
        fit,
        fixed=fixed,
        modules=modules,
        family="ggn",
        cost=estimate_ggn_cost,
        gaussian=True,
    )


def _build_poster(fit: str, **fixed: object) -> Method:
    return Method(
        "Graph2Gauss",
        f"ggn.graph2gauss.{fit}",
        {"epochs": 2000},
        effort=("epochs",),
        fixed=fixed,
        family="poster",
        reads="ggn.graph2gauss.training_set:read_training_set",
        modules=GRAPH2GAUSS,
        cost=lambda size, settings: (3000, 30),
        neural=True,
        gpu_speedup=5,
    )


_GITHUB = "https://github.com/"
_SKIP_GRAM_MODULES = qualify_modules("baselines", "walks")
_SGD_MODULES = qualify_modules("baselines", "sampling sgd")
_FORMS = ("spherical", "diagonal", *(f"rank{rank}" for rank in range(1, MAX_RANK + 1)))
POSTER_INPUTS = ("attributes", "one-hot", "adjacency")
POSTER_SIZES = (2, 4, 8, 16, 32, 64, 128)
POSTER_SAMPLINGS = ("anchored", "scaled", "uniform", "exact")

METHODS: dict[str, Method] = {
    **dict(_build_ggn(form, objective) for objective in OBJECTIVES for form in _FORMS),
    "lin": _build_classic("Lin", 1998, engines=True),
    "resnik": _build_classic("Resnik", 1999, engines=True),
    "aic": _build_classic("AIC", 2013),
    "wang": _build_classic("Wang", 2007, _GITHUB + "tanghaibao/goatools", engines=True),
    "gogo": _build_classic("GOGO", 2018, _GITHUB + "zwang-bioinformatics/GOGO"),
    "grarep": Method(
        "GraRep",
        "ggn.baselines.grarep:fit_grarep",
        {"orders": 20, "dim_per_order": 10, "columns": (1024, 2048, 0)},
        effort=("columns",),
        modules=("ggn.baselines.svd", *INFORMATION_CONTENT),
        cost=build_linear_cost(0.5, 1, 15),
        origin=("Matrix factorization", 2015, _GITHUB + "benedekrozemberczki/GraRep"),
    ),
    "arope": Method(
        "AROPE",
        "ggn.baselines.arope:fit_arope",
        {"dim": 49},
        cost=build_linear_cost(0.2, 0.3, 0.3),
        seeded=False,
        origin=("Matrix factorization", 2018, _GITHUB + "ZW-ZHANG/AROPE"),
    ),
    "svd-anc": _build_svd("anc"),
    "svd-des": _build_svd("des"),
    "deepwalk": Method(
        "DeepWalk",
        "ggn.baselines.skipgram:embed_walks",
        {
            "dim": 200,
            "walks": (10, 10, 80),
            "length": 40,
            "window": 5,
            "epochs": (1, 1, 200),
            "directed": False,
        },
        effort=("walks",),
        modules=_SKIP_GRAM_MODULES,
        cost=build_linear_cost(3, 5, 8000),
        origin=("Random walk", 2014, _GITHUB + "phanein/deepwalk"),
    ),
    "line": Method(
        "LINE",
        "ggn.baselines.line:fit_line",
        {"dim": 200, "samples": (10**7, 3 * 10**7, 10**8), "directed": True},
        effort=("samples",),
        modules=_SGD_MODULES,
        cost=build_linear_cost(0.8, 1.2, 4),
        origin=("Random walk", 2015, _GITHUB + "tangjianpku/LINE"),
    ),
    "node2vec": Method(
        "node2vec",
        "ggn.baselines.skipgram:embed_walks",
        {
            "dim": 200,
            "walks": (5, 10, 10),
            "length": 80,
            "window": 10,
            "epochs": 1,
            "p": 1.0,
            "q": 1.0,
            "directed": False,
        },
        effort=("walks",),
        modules=_SKIP_GRAM_MODULES,
        cost=build_linear_cost(8, 16, 16),
        origin=("Random walk", 2016, _GITHUB + "aditya-grover/node2vec"),
    ),
    "verse": Method(
        "VERSE",
        "ggn.baselines.verse:fit_verse",
        {"dim": 200, "samples_per_node": (5_000, 10_000, 100_000), "directed": True},
        effort=("samples_per_node",),
        modules=_SGD_MODULES,
        cost=build_linear_cost(1.3, 2.6, 26),
        budget_limited=True,
        origin=("Random walk", 2018, _GITHUB + "xgfs/verse"),
    ),
    "onto2vec": Method(
        "onto2vec",
        "ggn.baselines.skipgram:fit_onto2vec",
        {"dim": 200, "window": 5, "epochs": 200, "inferred": False},
        effort=("epochs",),
        modules=_SKIP_GRAM_MODULES,
        cost=build_linear_cost(2.5, 2.5, 2.5),
        budget_limited=True,
        origin=("Neural network", 2018, _GITHUB + "bio-ontology-research-group/onto2vec"),
    ),
    "anc2vec": _build_softmax("anc2vec"),
    "neigh2vec": _build_softmax("neigh2vec"),
    "graph2gauss": Method(
        "Graph2Gauss",
        "ggn.graph2gauss.fit:fit_graph2gauss",
        {"dim": 200, "hops": 1, "epochs": (300, 2000, 2000), "patience": 100, "one_hot": False},
        effort=("epochs",),
        modules=GRAPH2GAUSS,
        cost=build_linear_cost(8, 30, 30),
        gpu_speedup=25,
        gaussian=True,
        neural=True,
        origin=("Gaussian", 2017, _GITHUB + "abojchevski/graph2gauss"),
    ),
    **EMBEDDING_PREDICTORS,
    **EQUAL_SIZE,
    # These read attributes too. A user's method name has no +, so it cannot collide.
    **{f"poster+{x}": _build_poster("poster:fit_encoder", inputs=x) for x in POSTER_INPUTS},
    **{f"poster+{x}": _build_poster("poster:fit_encoder", dim=x) for x in POSTER_SIZES},
    **{f"poster+{x}": _build_poster("poster:trace_sampling", kind=x) for x in POSTER_SAMPLINGS},
    **{f"poster+{x}": _build_poster(f"poster:trace_{x}") for x in ("gradients", "dimensions")},
    "poster+regression": replace(
        _build_poster("regression:fit_regressions"),
        label="Logistic regression",
        settings={},
        effort=(),
        neural=False,
        gpu_speedup=1,
    ),
}


def register_methods(methods: Mapping[str, Method]) -> None:
    """Add a higher package's entries to METHODS. Registering an entry again has no effect."""
    for name, method in methods.items():
        if METHODS.setdefault(name, method) != method:
            raise ValueError(f"another method is already registered as {name!r}")


def get_method_names(*families: str) -> list[str]:
    return [name for name, method in METHODS.items() if method.family in families]


BASELINES = get_method_names("baseline")


def get_configured_methods(config: Mapping[str, Any]) -> dict[str, Method]:
    """Return METHODS, and an entry for each embedding or ranking that `config` names as files."""
    return METHODS | {
        name: Method(name, family="file", files=files)
        for name, files in (config["embeddings"] | config["rankings"]).items()
    }
