import numpy as np

NODE: np.dtype[np.void]
FIGURE: np.dtype[np.void]
ANNEXES: dict[str, np.dtype[np.void]]
