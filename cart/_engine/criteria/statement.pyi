from cart._engine.data.sample import Sample
from cart._engine.parameters import Rules
from cart._input.table import Table

class Statement:
    def __init__(self, table: Table, sample: Sample, rules: Rules) -> None: ...
