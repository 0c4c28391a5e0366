"""Errors, limits, argument validation, devices and compilation."""
