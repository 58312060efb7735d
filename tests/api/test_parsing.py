from app.api.parsing import query_parser
from app.api.routes.lists import ListQuery
from app.api.routes.users import UserSearch


def test_only_short_queries_for_lists_are_kept_so_that_no_users_id_outlasts_an_erasure():
    lists, search, long = query_parser(ListQuery), query_parser(UserSearch), b"exclude=a&" * 100
    assert lists(b"n=5") is lists(b"n=5")
    assert lists(long) is not lists(long)
    assert search(b"q=ann") is not search(b"q=ann")
