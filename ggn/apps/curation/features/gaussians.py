"""A signal from Gaussians that were trained to rank direct parents."""

from collections.abc import Iterator

import numpy as np

from ggn.apps.curation.features.queries import FeatureMap, LinkMatrices, Proposal, QueryBlock, log1p
from ggn.apps.curation.features.sparse import CandidatePairs, select_top
from ggn.gaussians.parents import model as parents
from ggn.ontology.sparse import expand_row_indices

_TOP_COUNT = 24
_MAX_LOGIT_GAP = 30  # to the best candidate


class GaussianSignal:
    def __init__(
        self, label: str, links: LinkMatrices, model: parents.ParentChildEmbedding
    ) -> None:
        self._label, self._links, self._model = label, links, model
        self._parents = np.ascontiguousarray(parents.compute_parent_features(model.parameters).T)

    def propose(self, queries: QueryBlock) -> Iterator[Proposal]:
        model, links, children = self._model, self._links, None
        if queries.nodes is not None:
            children = model.child_parameters.take(queries.nodes)
        elif model.encoder and queries.names:
            children = model.encoder.encode(queries.names.phrases)
        if children is None:
            logits = np.zeros(queries.excluded.shape, np.float32)
        else:
            logits = parents.compute_child_features(children) @ self._parents
        max_logit = logits.max(1, keepdims=True)
        logits[expand_row_indices(queries.excluded), queries.excluded.indices] = -np.inf
        max_allowed = logits.max(1, keepdims=True).clip(max_logit - 10 * _MAX_LOGIT_GAP)
        logits -= max_allowed
        probabilities = np.exp(np.maximum(logits, -_MAX_LOGIT_GAP, out=logits), out=logits)
        probabilities /= probabilities.sum(1, keepdims=True)
        top = select_top(probabilities, _TOP_COUNT, queries.excluded)

        def compute_features(pairs: CandidatePairs) -> FeatureMap:
            features = {
                "chance": np.sqrt(pairs.get(probabilities)),
                "log chance": log1p(pairs.get(probabilities), 1e5),
                "lead of the known": log1p(max_logit - max_allowed),
                "chance above": np.sqrt(pairs.dot(top, links.ancestors)),
                "chance below": np.sqrt(pairs.get(top @ links.ancestors)),
                "chance of its parents": np.sqrt(pairs.dot(top, links.parents)),
                "chance of its children": np.sqrt(pairs.get(top @ links.parents)),
            }
            return {f"{name} by {self._label}": values for name, values in features.items()}

        # The ranking enters the fusion twice, because this is the best single signal.
        yield Proposal([] if children is None else [probabilities, top], compute_features)
