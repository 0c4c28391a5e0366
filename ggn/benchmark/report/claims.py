"""The claims of the paper and the poster. The rules import this: standard library only.

paper_claims.py and poster_claims.py test them, and an output lists those that it is evidence for.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ggn.gaussians.settings import COMPONENTS


class Claim(NamedTuple):
    statement: str  # the value of the column `claim`
    measure: str = ""  # the value of the column `measure`, if the claim has only one
    qualifier: str = ""  # distinguishes claims with the same statement, in prose
    table: str = "scorecard"  # has a row for each graph on which the claim was tested

    def matches(self, row: Mapping[str, str]) -> bool:
        return row["claim"] == self.statement and self.measure in ("", row.get("measure"))


LOW_RANK_BEATS_DIAGONAL = Claim("low-rank beats diagonal in loss", "loss")
LOSS_FALLS_WITH_RANK = Claim("loss falls with rank", "loss")
RANK_BEATS_DIMENSION = Claim("rank 1 at d = 10 beats diagonal at d = 50", "loss")
COMPONENT_IS_NEEDED = {name: Claim(f"the {name} component is needed") for name in COMPONENTS}
BEATS_BASELINES = {
    measure: Claim("gGN beats every baseline", measure, qualifier)
    for measure, qualifier in {
        "db_ancestors_descendants": "at telling ancestors from descendants",
        "db_descendants_rest": "at telling descendants from the rest",
        "db_ancestors_rest": "at telling ancestors from the rest",
        "auroc_ancestors_rest": "in AUROC",
        "map": "in mean average precision",
    }.items()
}

# The poster states no thresholds, so these are ours.
SMALL_LOSS, LARGE_GAIN, NEGLIGIBLE_LOSS = 0.05, 0.05, 0.01
SMALL_DIM, SPARSE_EDGE_PERCENT, TRIPLET_FRACTION = 4, 15, 0.042
POSTER_CLAIMS = {
    key: Claim(statement, table="graph2gauss_claims")
    for key, statement in {
        "inductive": "on unseen nodes it beats logistic regression",
        "hidden_nodes": f"hiding a quarter of the nodes costs under {SMALL_LOSS} of AUC",
        "structure_auc": f"the structure alone costs under {SMALL_LOSS} of AUC",
        "structure_micro_f1": f"the structure alone costs under {SMALL_LOSS} of micro-F1",
        "small_dim": f"with {SMALL_DIM} dimensions it leads by {LARGE_GAIN} of AUC",
        "sparse": f"with {SPARSE_EDGE_PERCENT}% of the edges it leads by {LARGE_GAIN} of AUC",
        "triplets": f"{TRIPLET_FRACTION:.1%} of the triplets come within {NEGLIGIBLE_LOSS} of "
        "the whole loss's AUC",
        "gradients": "node-anchored gradients vary less than uniform ones",
        "diversity": "uncertainty rises with the diversity of the neighbourhood",
        "latent_dim": "the latent dimension is within 2 of the number of classes",
        "pruning": f"pruning the uncertain dimensions costs under {NEGLIGIBLE_LOSS} of AUC",
    }.items()
}
