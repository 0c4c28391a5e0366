"""Fits a suggester to a graph, without labels."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ggn.apps.curation import training_set
from ggn.apps.curation.candidates import CandidateGenerator
from ggn.apps.curation.encoder import SentenceEncoder
from ggn.apps.curation.model import Suggester
from ggn.apps.curation.ranker import fit_new_term_ranker, fit_ranker
from ggn.apps.curation.settings import MAX_THREADS
from ggn.apps.curation.texts import TermTexts, get_term_texts
from ggn.gaussians.parents import fit as parents
from ggn.gaussians.parents.model import ParentChildEmbedding
from ggn.gaussians.parents.softmax import SoftmaxSettings
from ggn.ontology.graph import Graph
from ggn.ontology.lexicon import Lexicon

# Cheaper than the standalone models' settings, because every fold fits both.
_NAME_SETTINGS = SoftmaxSettings(64, 8, 0.07, 0.4, 0.15, 384)
_LINK_SETTINGS = SoftmaxSettings(32, 8, 0.1, 0.3, 0.05, 384)


def fit_suggester(
    graph: Graph,
    seed: int,
    device: str = "cpu",
    without: Sequence[str] = (),
    threads: int = 1,
    progress: bool = False,
    encoder: SentenceEncoder | str | None = None,
    **settings: Any,
) -> Suggester:
    """`without` names signals to omit, and `settings` are those of `train_network`.

    The result does not depend on `threads`. Training uses NumPy, whatever the `device`.
    """
    texts = None if "names" in without else get_term_texts(graph)
    meta: dict[str, Any] = {"without": list(without)}
    if texts and "definitions" in without:
        texts = TermTexts.from_lists(texts.names)
    if texts and encoder:
        encoder = SentenceEncoder(encoder) if isinstance(encoder, str) else encoder
        texts = texts.add_vectors(encoder, threads, use_cache=True)
        meta["encoder"] = {"source": encoder.source, "checksum": encoder.checksum}
    step_count = 2 * training_set.choose_fold_count(graph) + 1
    with (
        threadpool_limits(1),
        tqdm(desc="training", total=step_count, unit="step", disable=not progress) as bar,
        ThreadPoolExecutor(min(threads, MAX_THREADS)) as pool,
        # A fold waits for its blocks, so a common pool could deadlock.
        ThreadPoolExecutor(min(threads, MAX_THREADS)) as block_pool,
    ):
        signals = pool.submit(fit_signals, graph, texts, without, seed)
        callbacks = pool.map, block_pool.map, bar.update
        examples = build_training_set(graph, texts, without, seed, *callbacks)
        ranker, new_term_ranker = fit_ranker(examples, seed, map_shards=pool.map, **settings), None
        # A term without edges depends on texts more than a network for all terms learns to.
        if texts and (any(texts.definitions) or texts.vectors is not None):
            new_term_ranker = fit_new_term_ranker(examples, seed, map_shards=pool.map, **settings)
        meta["features"] = examples.feature_names
        bar.update()
    return Suggester(graph, texts, *signals.result(), ranker, meta, new_term_ranker)


def build_training_set(
    graph: Graph,
    texts: TermTexts | None,
    without: Collection[str],
    seed: int,
    map_folds: training_set.MapFunction = map,
    map_blocks: training_set.MapFunction = map,
    on_step: Callable[[], object] = lambda: None,
) -> training_set.TrainingSet:
    """Each fold refits the Gaussians, so that they never see its labels."""
    fold_count = training_set.choose_fold_count(graph)

    def process_fold(index: int) -> training_set.TrainingSet:
        fold = training_set.build_fold(graph, seed, index, fold_count, texts is not None)
        fold_texts = None if texts is None else texts[fold.original_nodes]
        lexicon, gaussians = fit_signals(fold.graph, fold_texts, without, seed)
        on_step()
        signals = CandidateGenerator(fold.graph, fold_texts, lexicon, gaussians, without)
        examples = training_set.build_examples(fold, signals, texts, map_blocks)
        on_step()
        return examples

    folds = list(map_folds(process_fold, range(fold_count)))
    return training_set.concatenate_folds(folds, len(graph))


def fit_signals(
    graph: Graph, texts: TermTexts | None, without: Collection[str], seed: int
) -> tuple[Lexicon | None, dict[str, ParentChildEmbedding]]:
    """Return the trained parts of the signals: the lexicon, and the Gaussians by label."""
    lexicon = None if texts is None else Lexicon(texts.names)
    gaussians = {}
    if lexicon and "gaussians" not in without:
        gaussians["names"] = parents.fit(graph, lexicon, _NAME_SETTINGS, seed)
    if "links" not in without and "gaussians" not in without:
        gaussians["links"] = parents.fit(graph, None, _LINK_SETTINGS, seed)
    return lexicon, gaussians
