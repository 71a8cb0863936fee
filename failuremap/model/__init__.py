"""The values that flow between the layers, and small pure functions on them."""
