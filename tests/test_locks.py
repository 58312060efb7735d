from concurrent.futures import ThreadPoolExecutor

import pytest

from app.locks import file_lock


def test_a_lock_keeps_others_out_until_it_is_released(tmp_path):
    def take(wait):
        with file_lock(tmp_path / "lock", wait):
            return True

    with ThreadPoolExecutor(2) as pool:
        with file_lock(tmp_path / "lock"):
            waiter = pool.submit(take, True)
            with pytest.raises(BlockingIOError):
                pool.submit(take, False).result()
            assert not waiter.done()
        assert waiter.result(30)
