"""Encrypts stored values with the keys in GROKDESK_SECRET_KEY."""

import os
from base64 import b64decode, b64encode
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

NONCE_BYTES = 12


class Keyring:
    """The first key encrypts, and any of them decrypts. A key's id gives nothing away."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._ciphers = {
            _derive(key, b"key id", 8).hex(): AESGCM(_derive(key, b"accounts", 32)) for key in keys
        }
        self.ids = list(self._ciphers)

    def encrypt(self, row: str, text: str) -> str:
        """Encrypt with the first key, so that the result opens only as this row's value."""
        nonce = os.urandom(NONCE_BYTES)
        encrypted = self._ciphers[self.ids[0]].encrypt(nonce, text.encode(), row.encode())
        return b64encode(nonce + encrypted).decode()

    def decrypt(self, row: str, key_id: str, body: str) -> str | None:
        """None if the key is lost, or the value was changed or is another row's."""
        try:
            raw = b64decode(body)
            nonce, encrypted = raw[:NONCE_BYTES], raw[NONCE_BYTES:]
            return self._ciphers[key_id].decrypt(nonce, encrypted, row.encode()).decode()
        except (KeyError, ValueError, InvalidTag):
            return None


def _derive(key: str, purpose: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt=b"grokdesk", info=purpose).derive(os.fsencode(key))
