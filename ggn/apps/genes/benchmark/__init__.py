"""The task and table that measure `ggn genes`."""
