import pytest


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A function that saves text or bytes and returns the path."""
    folder = tmp_path_factory.mktemp("formats")

    def save(content, name="game.csv"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
