"""A file for each row, with `measure(inputs)`. Contenders import their libraries in their own processes."""
