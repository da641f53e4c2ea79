"""Every built-in piece: rules, competitions, matches, constraints and neighbourhoods.

An object serves wherever its name does, and lets you set its parameters.

>>> import hebbkit as hk
>>> net = hk.PatternAssociator(hk.rules.Decay(0.05))
>>> hk.rules.Rule.registered()["oja"]
<class 'hebbkit.core.rules.detecting.Oja'>
"""

from hebbkit.core.competition import Clamped as Clamped
from hebbkit.core.competition import Competition as Competition
from hebbkit.core.competition import Conscience as Conscience
from hebbkit.core.competition import Linear as Linear
from hebbkit.core.competition import Logistic as Logistic
from hebbkit.core.competition import Sign as Sign
from hebbkit.core.competition import Threshold as Threshold
from hebbkit.core.competition import TopK as TopK
from hebbkit.core.competition import WidestGap as WidestGap
from hebbkit.core.constraints import Bounds as Bounds
from hebbkit.core.constraints import Constraint as Constraint
from hebbkit.core.constraints import Orthonormal as Orthonormal
from hebbkit.core.constraints import SharedInputs as SharedInputs
from hebbkit.core.constraints import UnitLength as UnitLength
from hebbkit.core.lateral import Apex as Apex
from hebbkit.core.lateral import Foldiak as Foldiak
from hebbkit.core.lateral import RubnerTavan as RubnerTavan
from hebbkit.core.lateral import SimilarityMatching as SimilarityMatching
from hebbkit.core.matching import Distance as Distance
from hebbkit.core.matching import Dot as Dot
from hebbkit.core.matching import Match as Match
from hebbkit.core.matching import Projection as Projection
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
from hebbkit.cortex.dominance import Bell as Bell
from hebbkit.cortex.dominance import MexicanHat as MexicanHat
from hebbkit.cortex.ring import RingBubble as RingBubble
from hebbkit.maps.neighbourhood import Bubble as Bubble
from hebbkit.maps.neighbourhood import Gaussian as Gaussian
from hebbkit.maps.neighbourhood import Neighbourhood as Neighbourhood
