"""The code that a saved model carries as remote code.

It needs only torch and what transformers installs. `remote_code.py` flattens the subpackages when a model is saved, so
file names are unique across them, and every import between them has the form `from hf_xlnmt.modeling.a.b import name`.
"""
