"""Each folder here is one feature, and its `feature.py` exports `FEATURE`."""
