"""Registry entries of `suggest`, its ablations and its baselines.

The rules import this module, so it depends only on the standard library.
benchmarks/tuning.py selected the settings.
"""

from dataclasses import replace
from typing import Any

from ggn.apps.curation.settings import DEFAULT_ENCODER, RANKER_SETTINGS, SIGNALS
from ggn.baselines.entry import Method, build_predictor
from ggn.baselines.module_groups import NAMES, PARENTS_TRAINING, qualify_modules

GAUSSIAN_HEAD = "text-gaussians"
_PACKAGE = "ggn.apps.curation.methods"
_ENCODER_MODULES = qualify_modules("apps.curation", "array_cache encoder settings")
_HEURISTIC_MODULES = _ENCODER_MODULES + NAMES
_TEXT_MODULES = _ENCODER_MODULES + qualify_modules("apps.curation", "features texts")
HEAD_MODULES = (f"{_PACKAGE}.text_map", *_TEXT_MODULES, *PARENTS_TRAINING)
SUGGEST_MODULES = (
    *qualify_modules("apps.curation", "candidates fit model network ranker training_set"),
    "ggn.embeddings.metrics.ranks",
    "ggn.ontology.holdout",
    *_TEXT_MODULES,
    *PARENTS_TRAINING,
)


def _build_heuristic(
    label: str, category: str, function: str, settings: dict[str, Any], **fields: Any
) -> Method:
    fit = f"{_PACKAGE}.heuristics:{function}"
    return build_predictor(
        label, category, fit, settings, modules=_HEURISTIC_MODULES, seeded=False, **fields
    )


def _build_link_rule(label: str, rule: str, **settings: Any) -> Method:
    return _build_heuristic(label, "Links", "fit_link_rule", settings, fixed={"rule": rule})


def _build_name_rule(label: str, **settings: Any) -> Method:
    return _build_heuristic(label, "Names", "fit_name_rule", settings, names=True)


def _build_sentence_rule(label: str, **settings: Any) -> Method:
    settings = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", **settings}
    config_keys = {"encoder": "sentence_encoder"}
    return _build_heuristic(
        label, "Pretrained", "fit_name_rule", settings, config_keys=config_keys, names=True
    )


def _build_head(label: str, head: str, **settings: Any) -> Method:
    return build_predictor(
        f"Text to {label}",
        "Ours",
        f"{_PACKAGE}.text_map.fit:fit_text_map",
        settings,
        fixed={"head": head},
        family="variant",
        modules=HEAD_MODULES,
        names=True,
    )


def _add_encoder(method: Method, label: str) -> Method:
    settings = {**method.settings, "encoder": DEFAULT_ENCODER}
    return replace(
        method, label=label, settings=settings, config_keys={"encoder": "suggest_encoder"}
    )


_SUGGEST = build_predictor(
    "ggn suggest",
    "Ours",
    "ggn.apps.curation.fit:fit_suggester",
    RANKER_SETTINGS,
    modules=SUGGEST_MODULES,
    names=True,
)
_SUGGEST_VARIANT = replace(_SUGGEST, family="variant")

# fmt: off
HEADS = {
    GAUSSIAN_HEAD: _build_head("low-rank Gaussians", "gaussians",
        form=1, gain=1.0, epochs=8, learning_rate=0.07, decay=0.08, dropout=0.5),
    "text-points": _build_head("points", "points",
        form="distance", gain=1.0, epochs=8, learning_rate=0.07, decay=0.15, dropout=0.4),
    "text-boxes": _build_head("boxes", "boxes",
        form=3.0, gain=4.0, epochs=8, learning_rate=0.07, decay=0.08, dropout=0.5),
}
_HEURISTICS = {
    "children": _build_link_rule("Number of children", "children"),
    "co-parents": _build_link_rule("Co-parents", "co-parents", hubs=1.0, siblings=0.5),
    "three-steps": _build_link_rule("Paths of length three", "three-steps", hubs=0.25),
    "name-cosine": _build_name_rule("Name similarity", features="words grams"),
    "name-votes": _build_name_rule("Name votes",
        features="pairs grams", neighbours=40, power=2.0, own=2.0),
    "sentence-cosine": _build_sentence_rule("Sentence encoder"),
    "sentence-votes": _build_sentence_rule("Sentence encoder votes",
        neighbours=80, power=4.0, own=2.0),
}
# fmt: on
ABLATIONS = {
    f"suggest+no-{signal}": replace(
        _SUGGEST_VARIANT,
        label=f"ggn suggest without {signal}",
        fixed={"without": [signal]},
        names=signal != "names",
    )
    for signal in SIGNALS
}
# For graphs with definitions, which the prediction tasks omit.
WITH_TEXTS = {
    "suggest+no-definitions": replace(
        _SUGGEST_VARIANT, label="ggn suggest, names alone", fixed={"without": ["definitions"]}
    ),
    "suggest+encoder": _add_encoder(_SUGGEST_VARIANT, "ggn suggest with an encoder"),
    **{
        f"{name}+encoder": _add_encoder(head, f"{head.label}, with an encoder")
        for name, head in HEADS.items()
    },
}
CURATION_METHODS = {"suggest": _SUGGEST, **_HEURISTICS, **HEADS, **ABLATIONS, **WITH_TEXTS}
