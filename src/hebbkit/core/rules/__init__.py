"""Learning rules: how one pattern changes the weights."""

from hebbkit.core.rules.associative import Correlational as Correlational
from hebbkit.core.rules.associative import Covariance as Covariance
from hebbkit.core.rules.associative import Decay as Decay
from hebbkit.core.rules.associative import Delta as Delta
from hebbkit.core.rules.associative import Depression as Depression
from hebbkit.core.rules.associative import Hebb as Hebb
from hebbkit.core.rules.associative import Normalised as Normalised
from hebbkit.core.rules.associative import Pseudoinverse as Pseudoinverse
from hebbkit.core.rules.associative import Storkey as Storkey
from hebbkit.core.rules.associative import Willshaw as Willshaw
from hebbkit.core.rules.base import LocalRule as LocalRule
from hebbkit.core.rules.base import Rule as Rule
from hebbkit.core.rules.detecting import BCM as BCM
from hebbkit.core.rules.detecting import CCIPCA as CCIPCA
from hebbkit.core.rules.detecting import Competitive as Competitive
from hebbkit.core.rules.detecting import Leaky as Leaky
from hebbkit.core.rules.detecting import Oja as Oja
from hebbkit.core.rules.detecting import Relative as Relative
from hebbkit.core.rules.detecting import Sanger as Sanger
from hebbkit.core.rules.detecting import Subspace as Subspace
