"""The conformance suite: each op of the accepted dialects against an independent oracle."""
