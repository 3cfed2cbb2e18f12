"""Publish a model: `python push_to_hub.py MODEL user/name`."""

import sys

from hf_xlnmt.cli.main import main

if __name__ == "__main__":
    main(["push", *sys.argv[1:]])
