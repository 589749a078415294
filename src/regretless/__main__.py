"""`python -m regretless` is the `regretless` command."""

from regretless._cli import main

if __name__ == "__main__":
    main()
