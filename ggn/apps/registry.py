"""Register the applications with the benchmark. The rules import this: standard library only."""

from ggn.apps.curation.benchmark import entries as curation
from ggn.apps.curation.methods.entries import CURATION_METHODS
from ggn.apps.diagnosis.benchmark import entries as diagnosis
from ggn.apps.enrichment.benchmark import entries as enrichment
from ggn.apps.genes.benchmark import entries as genes
from ggn.baselines.registry import register_methods
from ggn.benchmark.tasks.registry import TASKS
from ggn.benchmark.workflow.outputs import FEATURED_PREDICTORS, TABLES


def register_applications() -> None:
    """Add every application's methods, tasks and tables to the registries. Idempotent.

    An application's functions are named relative to its package `benchmark`, and each of its tables
    is a target.
    """
    register_methods(CURATION_METHODS)
    FEATURED_PREDICTORS.add("suggest")
    for entries in (genes, diagnosis, enrichment, curation):
        package = entries.__name__.removesuffix(".entries")
        for name, task in entries.TASKS.items():
            TASKS[name] = task._replace(package=package)
        for name, table in entries.TABLES.items():
            TABLES[name] = table._replace(package=package, target=name)
