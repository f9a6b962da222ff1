"""How tightly each form binds. The parser and the printer share it."""

from enum import IntEnum, auto


class Level(IntEnum):
    FUNCTION = auto()
    PIPE = auto()
    CONTROL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    IN = auto()
    COMPARE = auto()
    INSTANCE = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    PATH = auto()
    ATOM = auto()


BINARY = {
    "or": Level.OR,
    "and": Level.AND,
    "in": Level.IN,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), Level.COMPARE),
    "instanceof": Level.INSTANCE,
    **dict.fromkeys("+-", Level.SUM),
    **dict.fromkeys("*/", Level.PRODUCT),
}
