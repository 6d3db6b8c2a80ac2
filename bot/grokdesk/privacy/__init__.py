"""The audit log, erasure and retention."""
