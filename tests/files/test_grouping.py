import io
from unittest.mock import patch

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from app.files.importing import grouping

USERS = st.lists(st.integers(0, 12), max_size=20)


@given(in_order=USERS.map(sorted), others=USERS, size=st.integers(1, 7))
def test_each_users_rows_come_together_and_in_order(in_order, others, size):
    rows = pl.DataFrame({"user_id": list(map(str, in_order + others))}, {"user_id": pl.String}).with_row_index("row")
    by_user, runs = grouping.ByUser(io.BytesIO()), [[]]
    with patch.object(grouping, "HELD_ROWS", 4):
        for part in rows.iter_slices(size):
            by_user.add(part)
        for frame, goes_on in by_user.groups():
            runs[-1] += frame.rows()
            runs += [] if goes_on else [[]]
    assert sum(len({user for _, user in run}) for run in runs) == rows["user_id"].n_unique()
    found = [row for run in runs for row in run]
    assert sorted(found, key=lambda row: row[1]) == sorted(rows.rows(), key=lambda row: row[1])
