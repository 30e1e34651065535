"""Methods built on a likelihood or on prediction error."""
