"""Private: reading and filtering the term annotations of genes, diseases and patients."""
