"""The values that flow between the layers. Nothing here does any work."""
