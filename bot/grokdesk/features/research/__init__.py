"""Deep research: an approved plan that runs in the background, and ends as a sourced report."""
