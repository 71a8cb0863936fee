"""`python -m failuremap`, which is `fmap`."""

from failuremap.cli.main import main

main()
