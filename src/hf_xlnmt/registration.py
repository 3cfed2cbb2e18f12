"""Registers the models with the Auto classes and `pipeline("translation")`, so `trust_remote_code` is not needed."""

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipelines

from hf_xlnmt.modeling.hf.modeling_xlnmt import XlnmtLookupModel, XlnmtSdeModel
from hf_xlnmt.modeling.hf.pipeline_xlnmt import TranslationPipeline
from hf_xlnmt.modeling.hf.tokenization_xlnmt import XlnmtTokenizer
from hf_xlnmt.modeling.network.configuration_xlnmt import XlnmtLookupConfig, XlnmtSdeConfig

for _config_class, _model_class in ((XlnmtLookupConfig, XlnmtLookupModel), (XlnmtSdeConfig, XlnmtSdeModel)):
    AutoConfig.register(_config_class.model_type, _config_class)
    AutoModel.register(_config_class, _model_class)
    AutoModelForSeq2SeqLM.register(_config_class, _model_class)
    AutoTokenizer.register(_config_class, XlnmtTokenizer)

# transformers 5 rejects the name of a removed task before it consults its registry.
pipelines.REMOVED_TASKS.pop("translation", None)
pipelines.PIPELINE_REGISTRY.register_pipeline("translation", TranslationPipeline, AutoModelForSeq2SeqLM, type="text")
