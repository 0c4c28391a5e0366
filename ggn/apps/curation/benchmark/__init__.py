"""The tasks and tables that measure `ggn suggest`."""
