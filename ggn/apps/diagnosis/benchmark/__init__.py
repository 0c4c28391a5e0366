"""Where `ggn match` ranks the true diagnosis of published cases."""
