import pytest

from session import history
from tests.support.kernel import Kernel, assert_paired


@pytest.fixture
async def kernel():
    kernel = Kernel()
    yield kernel
    await kernel.harness.close()
    assert await history.replay(kernel.store, kernel.session.id) == kernel.state
    for request in kernel.blocks.requests:
        assert_paired(request.messages)
