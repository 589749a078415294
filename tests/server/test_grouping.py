"""Group commit, against a writer that lists its commits."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from regretless._core.errors import InputError
from regretless._server.service import GroupCommit


def submit_together(write, items):
    async def main():
        with ThreadPoolExecutor(1) as writer:
            group = GroupCommit(write, writer)
            return await asyncio.gather(*map(group.submit, items), return_exceptions=True)

    return asyncio.run(main())


def test_concurrent_writes_share_commits_and_get_their_own_answers():
    commits = []

    def write(items):
        commits.append(len(items))
        return [-item for item in items]

    assert submit_together(write, range(300)) == [-item for item in range(300)]
    assert commits == [256, 44]


def test_a_bad_item_fails_alone_and_the_rest_are_stored_once_in_order():
    stored = []

    def write(items):
        if 5 in items:
            raise InputError("five")
        stored.extend(items)
        return items

    answers = submit_together(write, range(9))
    assert isinstance(answers.pop(5), InputError)
    assert answers == stored == [0, 1, 2, 3, 4, 6, 7, 8]


def test_a_failed_commit_acknowledges_nothing_and_is_not_repeated():
    tries = []

    def write(items):
        tries.append(items)
        raise OSError("full")

    assert [type(answer) for answer in submit_together(write, range(4))] == [OSError] * 4
    assert len(tries) == 1
