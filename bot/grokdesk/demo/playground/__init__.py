"""The demo in a browser: a small workspace, a trace, and the user's own actions."""
