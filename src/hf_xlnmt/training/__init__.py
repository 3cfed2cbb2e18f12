"""Arguments, recipes, batching and the trainer."""

from hf_xlnmt.training.arguments import DataSettings, TrainingSettings
from hf_xlnmt.training.trainer import XlnmtTrainer
