"""What spark-submit runs for any command."""

from newsalpha.cli import main

if __name__ == "__main__":
    main()
