"""`python -m vkops`."""

import sys

from vkops._cli import main

sys.exit(main())
