"""Both recipes in plain torch, for any device and objective."""
