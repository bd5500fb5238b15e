import sys

from .cli import main

if __name__ == "__main__":  # a worker process imports this again
    sys.exit(main())
