from cart._binning import Bins
from cart._columns import Table
from cart._engine import Tuning
from cart._input.sample import Sample
from cart._rules import Rules
from cart._team import Team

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
