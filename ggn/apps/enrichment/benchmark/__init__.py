"""The tasks and tables that measure `ggn summarise` and `ggn enrich`."""
