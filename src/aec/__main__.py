from aec.cli.main import main

main()
