"""A box filter over a reflected border, from Python."""

import numpy as np

import padless

image = np.arange(1, 10, dtype=np.float32).reshape(1, 3, 3, 1)  # [batch, height, width, channels]
box = np.ones((1, 3, 3, 1), np.float32)
y = padless.conv(image, box, weight_layout="OHWI", padding="same", border="reflect")
print(y[0, 0, :, 0])  # [33. 36. 39.]
