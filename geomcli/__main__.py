from geomcli.cli import main

main()
