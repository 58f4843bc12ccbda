from cart._engine.data.binning import Bins
from cart._engine.data.sample import Sample
from cart._engine.parameters import Rules
from cart._engine.tuning import Tuning
from cart._input.table import Table
from cart._utils.thread_pool import Team

class Builder:
    bins: Bins | None
    def __init__(
        self,
        table: Table,
        sample: Sample,
        rules: Rules,
        tuning: Tuning,
        team: Team,
        bins: Bins | None,
    ) -> None: ...
