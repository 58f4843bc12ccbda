from cart._columns import Table
from cart._input.sample import Sample
from cart._rules import Rules

class Statement:
    def __init__(self, table: Table, sample: Sample, rules: Rules) -> None: ...
