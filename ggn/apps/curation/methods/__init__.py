"""The benchmark methods of `suggest`: the ranker, its ablations and its baselines."""
