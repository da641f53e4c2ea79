from . import plot as plot
from .core.errors import InputError as InputError
from .core.progress import Progress as Progress
from .io.models import load as load
from .io.models import save as save
from .io.tables import read_table as read_table
from .maps.grid import Grid as Grid
from .maps.som import SOM as SOM
from .memory.associator import PatternAssociator as PatternAssociator
from .reports.page import report as report
from .tables.table_map import TableMap as TableMap

__version__: str
