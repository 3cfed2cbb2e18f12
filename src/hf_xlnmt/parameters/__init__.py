"""One specification of a parameter (type, help, range, choices) for functions, recipes and the command line."""

from hf_xlnmt.parameters.flag_parsing import parse_arguments
from hf_xlnmt.parameters.introspection import get_dataclass_specs, get_function_specs, validate_arguments
from hf_xlnmt.parameters.spec import ParameterInfo, ParameterSpec, check_choice, format_suggestion, to_list
