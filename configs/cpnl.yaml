# Convolutive post-nonlinear: echoes and then distortion, as with overdriven microphones in a room.

model: cpnl
method: gradient
taps: auto
