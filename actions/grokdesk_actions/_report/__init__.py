"""The parts of create_report: one document, its renderings, and its delivery."""
