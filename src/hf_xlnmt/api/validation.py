"""`check`."""

from hf_xlnmt.parameters import common, validate_arguments
from hf_xlnmt.validation import Finding, validate_corpus


@validate_arguments
def check(
    *,
    data: common.Data,
    pairs: common.Pairs | None = None,
    columns: common.Columns | None = None,
    encoding: common.Encoding = "utf-8",
) -> list[Finding]:
    """Report the rows of a corpus that are probably wrong. The files are not changed."""
    return validate_corpus(data, pairs or [], columns or [], encoding)
