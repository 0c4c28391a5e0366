"""A scikit-learn transformer from ids to the features of their embedding."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ggn.core.errors import GgnError
from ggn.core.term_lists import is_scalar, to_term, to_term_list
from ggn.core.validation import validate_choice
from ggn.embeddings.load import as_model
from ggn.embeddings.vectors import VectorEmbedding
from ggn.gaussians.embedding import GaussianEmbedding


class TermEncoder(TransformerMixin, BaseEstimator):
    """Replace each column of ids by the features of those terms. `fit` learns nothing from X.

    Args:
        model: an embedding, or the path of one.
        role: of Gaussians, the features as a `child`, as a `parent`, or `both`. With `pair`, X is
            a column of children and one of parents, and their features are multiplied: each row
            of the result sums to KL(parent ‖ child), or for plain vectors to their inner product.
        handle_unknown: `error`, or `ignore` to encode an unknown id or a missing value as zeros.
    """

    def __init__(
        self, model: Any = None, role: str = "both", handle_unknown: str = "error"
    ) -> None:
        self.model, self.role, self.handle_unknown = model, role, handle_unknown

    def fit(self, X: Any, y: Any = None) -> Self:
        validate_choice("role", self.role, ("both", "child", "parent", "pair"))
        validate_choice("handle_unknown", self.handle_unknown, ("error", "ignore"))
        self._validate_table(X, reset=True)
        if self.role == "pair" and self.n_features_in_ != 2:
            raise GgnError(f"a pair is a child and a parent, not {self.n_features_in_} feature(s)")
        if self.model is None:
            raise GgnError("TermEncoder needs a model, such as one from ggn.train")
        self.model_: Any = as_model(self.model)
        if not isinstance(self.model_, GaussianEmbedding | VectorEmbedding):
            raise GgnError("TermEncoder needs Gaussians or plain vectors")
        roles = ["child", "parent"] if self.role == "both" else [self.role]
        self._roles = roles if isinstance(self.model_, GaussianEmbedding) else ["vector"]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        columns = self._validate_table(X, reset=False).T
        if self.role == "pair":
            return self._encode_ids(columns[0], "child") * self._encode_ids(columns[1], "parent")
        return np.hstack([self._encode_ids(ids, role) for ids in columns for role in self._roles])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        default = getattr(self, "feature_names_in_", [f"x{k}" for k in range(self.n_features_in_)])
        columns = default if input_features is None else input_features
        if is_scalar(columns) or len(columns := list(columns)) != len(default):
            raise GgnError(f"input_features should have length equal to {len(default)}")
        width = self._encode_ids(self.model_.ids[:1], "child").shape[1]
        prefixes = [f"{column}_{role}" for column in columns for role in self._roles]
        prefixes = ["pair"] if self.role == "pair" else prefixes
        return np.array([f"{prefix}{k}" for prefix in prefixes for k in range(width)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = self.handle_unknown == "ignore"
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _validate_table(self, X: Any, reset: bool) -> np.ndarray:
        if isinstance(X, set | frozenset):
            raise GgnError("a set has no order for the rows to follow; give a list")
        if isinstance(X, pd.Series | pd.Index) or type(X) is dict:  # dok_array subclasses dict
            if isinstance(X, dict) and any(map(is_scalar, X.values())):
                raise GgnError("a dict must hold a list of terms for each column")
            X = pd.DataFrame(X)
        elif isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype.kind in "OU"):
            X = np.array(X, object)  # a string array would convert NaN to "nan"
            X = X[:, None] if X.ndim == 1 and any(isinstance(x, str) for x in X) else X
        try:
            return validate_data(self, X, dtype=None, reset=reset, ensure_all_finite=False)
        except ValueError as error:
            raise GgnError(str(error)) from None

    def _encode_ids(self, cells: np.ndarray, role: str) -> np.ndarray:
        model, is_strict = self.model_, self.handle_unknown == "error"
        ids: list[Any] = to_term_list(cells) if is_strict else list(map(to_term, cells))
        valid = [key for key in dict.fromkeys(ids) if is_strict or (key and key in model)]
        rows = model[valid] if self._roles == ["vector"] else model.features(valid, role=role)
        index = {key: row for row, key in enumerate(valid)}
        return np.pad(rows, ((0, 1), (0, 0)))[[index.get(key, -1) for key in ids]]  # −1 is zeros
