import os
from unittest.mock import patch

import pytest

from lstm_ls.runtime.cores import BRIEF_WAITS, wait_briefly

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("chosen", [{}, {"OMP_WAIT_POLICY": "ACTIVE"}, {"GOMP_SPINCOUNT": "0"}])
def test_a_users_own_way_of_waiting_stands(chosen):
    with patch.dict(os.environ, chosen, clear=True):
        wait_briefly()
        assert os.environ == (chosen or BRIEF_WAITS)
