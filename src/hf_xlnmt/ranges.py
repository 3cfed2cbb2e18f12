"""The range check of a numeric parameter."""


def check_range(label: str, value: float, minimum: float | None, maximum: float | None) -> None:
    """Raise a `ValueError` if `value` is out of range or NaN.

    Args:
        label: The parameter's name, for the error message.
        value: The value to check.
        minimum: The inclusive lower bound. If None, nothing is checked.
        maximum: The inclusive upper bound, or None for no upper bound.
    """
    if minimum is None:
        return
    if maximum is None and not value >= minimum:
        raise ValueError(f"{label} must be at least {minimum}, not {value}.")
    if maximum is not None and not minimum <= value <= maximum:
        raise ValueError(f"{label} must be from {minimum} to {maximum}, not {value}.")
