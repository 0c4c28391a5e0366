"""The applications, each with its own benchmark task and table."""
