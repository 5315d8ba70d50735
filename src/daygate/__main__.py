from daygate.cli import main

main()
