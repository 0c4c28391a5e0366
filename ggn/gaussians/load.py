"""`ggn.load`, which returns only the public model classes."""

from ggn.core.errors import GgnError
from ggn.core.io.files import StrPath
from ggn.core.io.table import TableSource
from ggn.embeddings.load import load_model
from ggn.embeddings.vectors import VectorEmbedding
from ggn.gaussians.embedding import GaussianEmbedding


def load(path: StrPath, ids: TableSource | None = None) -> GaussianEmbedding | VectorEmbedding:
    """Read an embedding.

    `path` is an .npz file, a word2vec file, a table of ids and numbers, or the gGN authors' arrays
    NAME_mean.npy, NAME_diag.npy and NAME_covm.npy, given as NAME or as any one of them.
    `ids` is a file or list with the id of each row, for vectors that are stored by row number.
    """
    model = load_model(path, ids=ids)
    if isinstance(model, GaussianEmbedding | VectorEmbedding):
        return model
    kind = (
        "shapes of another geometry" if "geometry" in model.meta else "a classic measure or a rule"
    )
    raise GgnError(f"{path}: holds no embedding but {kind}; use a command or ggn.evaluate")
