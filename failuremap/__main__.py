from failuremap.cli.main import main

main()
