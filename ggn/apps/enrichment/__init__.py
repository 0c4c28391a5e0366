"""`enrich` and `summarise`: over-representation tests of gene lists, and groups of terms."""
