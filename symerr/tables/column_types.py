"""What a column of a table is once it has been read."""

import numpy as np
from numpy.typing import NDArray

from symerr.quantities.quantity import Quantity

TextColumn = NDArray[np.object_]
DataColumn = Quantity | TextColumn
