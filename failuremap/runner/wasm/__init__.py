"""The back end that runs each script in a new WebAssembly instance."""
