"""The sweep: cases for each operator, named OPERATOR/FORM/TYPE.

The tables are kept from the formatter, which would give every operand a line of its own.
"""

from . import arithmetic, attention, classical, control, extensions, layers, movement, quantized

FAMILIES = (arithmetic, movement, layers, attention, quantized, classical, control, extensions)
SWEEP = [case for family in FAMILIES for case in family.CASES]
