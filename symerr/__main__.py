import sys

from symerr.cli.main import main

sys.exit(main())
