"""Train a model: `accelerate launch train.py --help`."""

import sys

from hf_xlnmt.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
