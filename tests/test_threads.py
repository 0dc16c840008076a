"""Work that runs side by side."""

import signal
import threading
import time

import pytest
from threadpoolctl import threadpool_limits

from twinvox.threads import side_by_side


def test_ctrl_c_also_stops_the_items_of_an_item_and_later_work_is_not_affected():
    begun = []

    def inner(number):
        begun.append(number)
        if number == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        time.sleep(0.01)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)  # a shell may have told us to ignore SIGINT
    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        list(side_by_side(lambda count: list(side_by_side(inner, range(count))), [2000, 0]))
    signal.signal(signal.SIGUSR1, before)
    assert len(begun) < 2000
    assert list(side_by_side(abs, [-1, -2, 3])) == [1, 2, 3]
