"""The table that is judged, whether the trials are ours or someone else's.

It has a row for each question: `correct`, `unit`, `chooses`, perhaps `answer`, and signals and observers by prefix.
"""

SIGNAL = "signal: "
OWN, HEAD, CONSISTENCY = "own probability", "p-ik head", "self-consistency"
