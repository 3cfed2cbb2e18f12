"""The public functions, such as `hf_xlnmt.train`. Each command calls one of them.

A parameter is documented by the `ParameterInfo` in its type hint, which `--help` also shows.
"""
