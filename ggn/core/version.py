"""The version of ggn. The workflow's source hashes exclude this file."""

VERSION = "0.3.0"
