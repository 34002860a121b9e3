"""The name under which SB3 saves of release 0.1 look for their policy: `authors_env.neural.policy.CardPolicy`."""

import sys

from authors_env.networks import policy

sys.modules[f"{__name__}.policy"] = policy
