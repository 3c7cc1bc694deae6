"""`python -m frameseam` is the `frameseam` command."""

import sys

from _frameseam import native

sys.argv[0] = "frameseam"
sys.exit(native.main())
