"""What the tests of `read_table` share."""

import pandas as pd
from hypothesis import HealthCheck, settings

CLEAN = "id,site,mass,eggs\n007,Zürich,1234.5,3\n012,Old Town,-0.25,\n113,Zürich,8,40\n"
EXPECTED = {
    "id": ["007", "012", "113"],
    "site": ["Zürich", "Old Town", "Zürich"],
    "mass": [1234.5, -0.25, 8.0],
    "eggs": [3, None, 40],
}
SEEDED = settings(
    derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)


def values(table):
    return {name: [None if pd.isna(v) else v for v in table[name]] for name in table}
