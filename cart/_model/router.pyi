from cart._model.traversal import ExactWalk

class Router:
    def __init__(self, exact: ExactWalk) -> None: ...
