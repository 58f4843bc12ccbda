import numpy as np

NODE: np.dtype[np.void]
FIGURE: np.dtype[np.void]
SIDE_TABLES: dict[str, np.dtype[np.void]]
