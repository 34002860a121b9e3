"""`python -m authors_env` is the `authors` command."""

import sys

from authors_env.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
