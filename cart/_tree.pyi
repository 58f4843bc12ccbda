import numpy as np

NODE: np.dtype[np.void]
CLASS_WEIGHT: np.dtype[np.void]
