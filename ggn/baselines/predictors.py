"""Registry entries of the parents objective and of the other geometries.

benchmarks/tuning.py selected the settings.
"""

from typing import Any

from ggn.baselines.entry import Method, build_predictor
from ggn.baselines.module_groups import PARENTS_TRAINING, qualify_modules
from ggn.gaussians.settings import PARENTS_DEFAULTS, PARENTS_NAME_DEFAULTS

_GEOMETRY_MODULES = (
    *qualify_modules("baselines", "sampling shape_steps"),
    *qualify_modules("embeddings", "shape_energy shapes"),
)


def _build_geometry(
    label: str, geometry: str, family: str = "predictor", **settings: Any
) -> Method:
    fit, fixed = "ggn.baselines.shapes:fit_shapes", {"geometry": geometry}
    return build_predictor(
        label, "Geometry", fit, settings, family, fixed=fixed, modules=_GEOMETRY_MODULES
    )


def _build_parents(label: str, names: bool, **settings: Any) -> Method:
    fit, fixed = "ggn.gaussians.parents.fit:fit_parents_method", {"names": names}
    return build_predictor(
        label,
        "Ours",
        fit,
        settings,
        fixed=fixed,
        modules=PARENTS_TRAINING,
        names=names,
        gaussian=True,
    )


# fmt: off
EMBEDDING_PREDICTORS = {
    "parents-names": _build_parents("Gaussians, parents objective, names", True,
        **PARENTS_NAME_DEFAULTS),
    "parents": _build_parents("Gaussians, parents objective", False, **PARENTS_DEFAULTS),
    "poincare": _build_geometry("Poincaré", "poincare",
        parameters=16, samples_per_node=100, fade=0.25, near=0.0, learning_rate=0.3, knob=0.25),
    "order": _build_geometry("Order embeddings", "order",
        parameters=128, samples_per_node=100, fade=0.5, near=0.0, learning_rate=1.0, loss="own"),
    "box": _build_geometry("Boxes", "box",
        parameters=32, samples_per_node=100, fade=0.5, near=0.0, learning_rate=2.0, knob=0.02,
        loss="own"),
}
# For reconstruction, with as many parameters per node as rank 4.
EQUAL_SIZE = {
    "poincare+equal": _build_geometry("Poincaré", "poincare", "equal_size", parameters=60,
        samples_per_node=300, fade=0.7, near=0.25, learning_rate=0.5, knob=1.0),
    "order+equal": _build_geometry("Order embeddings", "order", "equal_size", parameters=60,
        samples_per_node=300, fade=0.7, near=0.25, learning_rate=2.0, loss="own"),
    "box+equal": _build_geometry("Boxes", "box", "equal_size", parameters=60,
        samples_per_node=300, fade=0.7, near=0.5, learning_rate=4.0, knob=0.1, loss="own"),
}
# fmt: on
