import pytest

from app.models.context import FitContext


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_tasks_keep_their_order_even_when_they_share_out_tasks_themselves(threads):
    context = FitContext(threads)
    found = context.map(lambda row: context.map(lambda column: (row, column), range(20)), range(20))
    assert found == [[(row, column) for column in range(20)] for row in range(20)]


@pytest.mark.parametrize("failing", [0, 1, 49])
def test_a_task_that_fails_on_any_thread_fails_the_whole(failing):
    with pytest.raises(IndexError):
        FitContext(3).map(lambda task: [task][task == failing], range(50))
