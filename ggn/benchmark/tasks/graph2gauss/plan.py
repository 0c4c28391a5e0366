"""The models and source files of each experiment. An experiment is named KIND or KIND-CHOICE."""


def list_models(graph: str, experiment: str, seed: int) -> list[tuple[str, str]]:
    kind, _, choice = experiment.partition("-")
    links, method = f"{graph}+links-{seed}", f"poster+{choice or kind}"
    if kind in ("inductive", "share"):
        data = f"{graph}+{kind.replace('inductive', 'hidden')}-{choice}-{seed}"
        return [(data, "poster+attributes"), (data, "poster+regression")]
    return {
        "links_and_classes": [(links, method), (f"{graph}+classes-{choice}-{seed}", method)],
        "links_by_regression": [(links, "poster+regression")],
        "diversity": [(links, "poster+attributes")],
        "links": [(links, choice)],  # a user's file
    }.get(kind, [(links, method)])


def list_sources(graph: str, split: str) -> list[str]:
    kind, choice, seed = parse_split(split)
    # The classification model takes its number of steps from the link prediction model.
    link_model = f"models/{graph}+links-{seed}/poster+{choice}/seed{seed}.npz"
    return [f"data/citation/{graph}.npz", *([link_model] if kind == "classes" else [])]


def parse_split(split: str) -> tuple[str, str, int]:
    kind, *choice, seed = split.split("-")
    return kind, "-".join(choice), int(seed)
