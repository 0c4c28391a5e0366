"""The function build_NAME of each table."""
