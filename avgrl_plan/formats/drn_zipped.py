"""DRN, packed by gzip."""

from . import drn
from .format import Format

FORMAT = Format(drn.read, options=drn.FORMAT.options)
