from newsalpha.cli import main

main()
