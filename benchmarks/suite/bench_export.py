"""asv: the time of each export, at two sizes so that its growth shows."""

import json
import tempfile
from pathlib import Path

import cart

from ..datasets import make_table

OPTIONS = {"export_text": {"max_depth": None}, "export_sql": {"dialect": "postgres"}}


def make_model(n_leaves):
    return cart.DecisionTreeRegressor().fit(*make_table(n_leaves, 10, classes=0))


class Export:
    params = (
        ["export_text", "export_graphviz", "export_html", "export_sql", "export_onnx", "segments"],
        [1_000, 10_000],
    )
    param_names = ("export", "leaves")

    def setup(self, export, n_leaves):
        self.model = make_model(n_leaves)
        self.options = OPTIONS.get(export, {})
        getattr(cart, export)(make_model(2), **self.options)  # So that imports are not timed.

    def time_export(self, export, n_leaves):
        getattr(cart, export)(self.model, **self.options)


class Storage:
    """Saving and loading 100,000 leaves, and the time that `json` alone takes for the arrays."""

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        self.model, self.path = make_model(100_000), Path(self.folder.name, "model.json")
        cart.save(self.model, self.path)
        self.arrays = self.model.__getstate__()["tree"]["nodes"]
        self.text = self.time_json_dumps()

    def teardown(self):
        self.folder.cleanup()

    def time_save(self):
        cart.save(self.model, self.path)

    def time_load(self):
        cart.load(self.path)

    def time_json_dumps(self):
        return json.dumps({name: array.tolist() for name, array in self.arrays.items()})

    def time_json_loads(self):
        json.loads(self.text)
