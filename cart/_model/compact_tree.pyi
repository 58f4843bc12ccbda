from cart._model.traversal import Traversal

class CompactTree:
    def __init__(self, traversal: Traversal) -> None: ...
