from . import patterns as patterns
from . import plot as plot
from . import similarity as similarity
from .core.errors import InputError as InputError
from .core.progress import Progress as Progress
from .experiments.curves import recall_curve as recall_curve
from .experiments.lesions import lesion as lesion
from .io.models import load as load
from .io.models import save as save
from .io.tables import read_table as read_table
from .maps.grid import Grid as Grid
from .maps.som import SOM as SOM
from .memory.associator import PatternAssociator as PatternAssociator
from .memory.bidirectional import BidirectionalMemory as BidirectionalMemory
from .memory.dense import DenseAssociativeMemory as DenseAssociativeMemory
from .memory.dense import ModernHopfield as ModernHopfield
from .memory.hippocampus import Hippocampus as Hippocampus
from .memory.hopfield import Hopfield as Hopfield
from .memory.recurrent import LinearAutoassociator as LinearAutoassociator
from .memory.recurrent import SparseAutoassociator as SparseAutoassociator
from .reports.page import report as report
from .tables.table_map import TableMap as TableMap

__version__: str
