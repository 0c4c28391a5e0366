import hashlib

from ggn.core.digest import hash_files, hash_values


def test_a_digest_is_the_sha256_of_json():
    assert hash_values("a", {2, 1}) == hashlib.sha256(b'["a", [1, 2]]').hexdigest()[:20]


def test_only_the_content_of_files_counts(tmp_path):
    for name, text in {"a": "x = 1", "copy": "x = 1", "b": "x = 2"}.items():
        (tmp_path / name).write_text(text)
    a, copy, b = tmp_path / "a", tmp_path / "copy", tmp_path / "b"
    assert hash_files([a, b]) == hash_files([b, copy]) != hash_files([a, copy])
