"""A builder for ONNX graphs."""

from typing import Any

import numpy as np

OPSETS = {"": 19, "ai.onnx.ml": 4}
IR_VERSION = 9


class Graph:
    """A graph under construction. The names that it generates start with `prefix`."""

    def __init__(self, onnx: Any, prefix: str) -> None:
        self.onnx, self.prefix = onnx, prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def op(self, kind: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Add a node and return its output's name. An operand is a name or a NumPy constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = name or f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [name], **attributes))
        return name

    def cast(self, value: str, dtype: Any) -> str:
        return self.op("Cast", value, to=self._type(dtype))

    def look_up(self, value: str, keys: Any, results: Any, default: int) -> str:
        """Map each element to an int64 through a hash table."""
        tensor = self.onnx.numpy_helper.from_array
        return self.op(
            "LabelEncoder",
            value,
            domain="ai.onnx.ml",
            keys_tensor=tensor(keys),
            values_tensor=tensor(np.array(results, np.int64)),
            default_tensor=tensor(np.array([default], np.int64)),
        )

    def add_input(self, name: str, dtype: Any, shape: list[Any], note: str = "") -> str:
        describe = self.onnx.helper.make_tensor_value_info
        self.inputs.append(describe(name, self._type(dtype), shape, note))
        return name

    def add_output(self, name: str, value: str, dtype: Any, shape: list[Any]) -> None:
        self.op("Identity", value, name=name)
        self.outputs.append(self.onnx.helper.make_tensor_value_info(name, self._type(dtype), shape))

    def build(self, name: str) -> Any:
        make_graph = self.onnx.helper.make_graph
        return make_graph(self.nodes, name, self.inputs, self.outputs, self.constants)

    def build_model(self) -> Any:
        helper = self.onnx.helper
        return helper.make_model(
            self.build("tree"),
            producer_name="cart",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
        )

    def _constant(self, value: Any) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _type(self, dtype: Any) -> int:
        return int(self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
