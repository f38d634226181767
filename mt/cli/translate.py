"""`mt translate`"""


def translate() -> None:
    """x"""
