from mt.cli.main import main

main()
