from lstm_ls.data.copies import HEAD_BYTES, find_copies
from lstm_ls.storage.digests import file_digest


def test_only_files_that_may_be_copies_are_read_in_full(tmp_path, write):
    head = b"x" * HEAD_BYTES
    contents = {"a": head + b"1", "b": head + b"1", "end": head + b"2", "start": b"y" + head, "size": head}
    contents |= {"empty": b"", "empty too": b""}
    sizes = {name: write(name, content).stat().st_size for name, content in contents.items()}
    read = []

    def sha256(path):
        read.append(path.name)
        return file_digest(path)

    assert find_copies(tmp_path, sizes | {"deleted": sizes["a"]}, sha256) == [["a", "b"]]
    assert read == ["a", "b", "end"]
