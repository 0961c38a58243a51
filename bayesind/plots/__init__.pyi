from . import curves as curves
from . import induction as induction
from . import overhypotheses as overhypotheses
from . import profiles as profiles
from . import ratings as ratings
from . import sweeps as sweeps
from . import terms as terms
