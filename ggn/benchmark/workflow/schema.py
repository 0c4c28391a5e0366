"""The schema of the workflow's config, after a preset has been applied."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, TypeAdapter

from ggn.embeddings.options import GEOMETRIES, GEOMETRY_PATTERN


def _require_pattern(pattern: str, description: str) -> AfterValidator:
    def validate_text(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} must be {description}")
        return text

    return AfterValidator(validate_text)


def _to_list(value: Any) -> Any:
    """`--config graphs=cc,mf` gives one string, and `sweep_dims=10` one number."""
    if isinstance(value, str):
        return re.split(r"\s*[,;]\s*", value.strip())
    return value if isinstance(value, list) else [value]


T = TypeVar("T")
_LOWER_CASE = BeforeValidator(lambda value: str(value).strip().lower())
_NULL = BeforeValidator(lambda x: None if str(x).strip().lower() in ("null", "none") else x)
Nullable = Annotated[T | None, _NULL]
List = Annotated[list[T], BeforeValidator(_to_list)]
Set = Annotated[List[T], AfterValidator(lambda items: list(dict.fromkeys(items)))]
Word = Annotated[str, _LOWER_CASE]
# YAML reads 1e3 as a string, which pydantic converts only to a float.
Integer = Annotated[int, BeforeValidator(TypeAdapter(float).validate_python)]
Count = Annotated[Integer, Field(ge=1)]
CountOrZero = Annotated[Integer, Field(ge=0)]
SeedCount = Annotated[Count, Field(le=1000)]
Dim = Annotated[Count, Field(le=1024)]
_NAME_RULE = "a name of letters, digits, dots, dashes and underscores"
Name = Annotated[str, _require_pattern(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", _NAME_RULE)]
_RELEASE_RULE = "bundled or a date such as 2020-10-06 (a local file goes in `ontology`)"
Release = Annotated[Word, _require_pattern(r"bundled|\d{4}-\d{2}-\d{2}", _RELEASE_RULE)]
_CHECKSUM_PATTERN = "git-blob:[0-9a-f]{40}|sha256:[0-9a-f]{64}"
Checksum = Annotated[Word, _require_pattern(_CHECKSUM_PATTERN, "git-blob:HEX or sha256:HEX")]
_GEOMETRY_RULE = f"one of {', '.join(GEOMETRIES)} or poincare:CURVATURE"
Geometry = Annotated[Word, _require_pattern(GEOMETRY_PATTERN, _GEOMETRY_RULE)]
BaselineGeometry = Annotated[Literal["poincare", "order", "box"], _LOWER_CASE]
CitationGraph = Annotated[Literal["cora_ml", "cora", "citeseer", "dblp", "pubmed"], _LOWER_CASE]


class ConfigSection(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    pass


class GraphFile(ConfigSection):
    path: str
    later: str | None = None
    name: Name | None = None
    namespace: str | None = None
    relations: Set[str] | None = None
    parent_first: bool | None = None
    condense: bool | None = None
    max_pairs: Count | None = None
    child_column: Any = None  # read_graph validates these three
    parent_column: Any = None
    where: dict[Any, Any] | None = None


class EmbeddingFile(ConfigSection):
    path: str
    geometry: Geometry | None = None
    ids: str | None = None


class DownloadSource(ConfigSection):
    urls: List[str] | None = Field(None, min_length=1)
    checksum: Nullable[Checksum] = None


class DownloadSettings(ConfigSection):
    attempts: Count = 3
    archive: str = ""
    releases: dict[Word, DownloadSource] = {}
    files: dict[str, DownloadSource] = {}


class ConfigSchema(ConfigSection):
    """A default applies if a key is null, or absent from an older config file."""

    preset: Name
    run: Name
    release: Release
    ontology: Nullable[str] = None
    graphs: List[GraphFile | str] = Field(min_length=1)
    seeds: SeedCount
    side_seeds: dict[str, Count] | Count
    paper_seeds: dict[str, CountOrZero] | CountOrZero = 0
    paper_seeds_with_gpu: Nullable[dict[str, CountOrZero] | CountOrZero] = None
    recipe: Annotated[Literal["fast", "paper"], _LOWER_CASE]
    methods: Set[Word] = Field(min_length=1)
    ablation_methods: Set[Word] = Field(min_length=1)
    task_methods: dict[str, Set[str]] = {}
    dim: Dim
    sweep_dims: Set[Dim] = Field(min_length=1)
    epochs: Nullable[Count] = None
    learning_rate: Nullable[Annotated[float, Field(gt=0, le=10)]] = None
    device: Annotated[Literal["auto", "cpu", "cuda"], _LOWER_CASE]
    threads: Count
    baselines: Set[Word] = []
    budget: Annotated[Literal["quick", "full", "paper"], _LOWER_CASE]
    budget_scale: float = Field(gt=0)
    baseline_settings: dict[str, dict[str, Any]] = {}
    embeddings: dict[Name, dict[str, EmbeddingFile | str]] = {}
    geometry: dict[Name, Geometry] = {}
    rankings: dict[Name, dict[str, str]] = {}
    equal_size: Set[BaselineGeometry] = ["poincare", "order", "box"]
    later_release: Nullable[Release] = None
    later_ontology: Nullable[str] = None
    prediction_graphs: List[GraphFile | str] = []
    prediction_seeds: dict[str, SeedCount] | SeedCount = 1
    leave_out: dict[str, Set[Word]] = {}
    signal_graphs: Set[str] = []
    sentence_encoder: Nullable[str] = None
    suggest_encoder: Nullable[str] = None
    data: Nullable[str] = None
    citation_graphs: Set[CitationGraph] = Field(["cora_ml", "citeseer", "dblp"], min_length=1)
    citation_seeds: SeedCount = 3
    downloads: DownloadSettings
