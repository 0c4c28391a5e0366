"""Tables, figures and the values of the paper."""
