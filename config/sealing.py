"""The vault's file format: MAGIC, the kind of key, salt, nonce, AES-GCM ciphertext, SHA-256.

The final digest protects nothing. It tells a damaged file from a wrong key.
"""

import os
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from config import private
from turngate.blocks import SetupError

MAGIC = b"turngate vault 1\n"
BY_KEY_FILE, BY_PASSPHRASE = b"K", b"P"
KEY_BYTES, SALT_BYTES, NONCE_BYTES, DIGEST_BYTES = 32, 16, 12, 32
HEADER_BYTES = len(MAGIC) + 1 + SALT_BYTES + NONCE_BYTES
SCRYPT_COST = 2**17  # 128 MiB for each guess


class Seal:
    def __init__(self, vault: Path, key_file: Path, variable: str, passphrase: str) -> None:
        self._vault, self._key_file = vault, key_file
        self._variable, self._passphrase = variable, passphrase
        self._start = MAGIC + (BY_PASSPHRASE if passphrase else BY_KEY_FILE)

    def close(self, plain: bytes) -> bytes:
        if not self._passphrase:
            self._make_key_file()
        header = self._start + os.urandom(SALT_BYTES + NONCE_BYTES)
        body = header + self._cipher(header).encrypt(header[-NONCE_BYTES:], plain, header)
        return body + sha256(body).digest()

    def open(self, sealed: bytes) -> bytes:
        body, digest = sealed[:-DIGEST_BYTES], sealed[-DIGEST_BYTES:]
        if len(body) < HEADER_BYTES or sha256(body).digest() != digest:
            raise self._error("it is damaged. Restore it, or delete it and set each secret again.")
        if not body.startswith(MAGIC):
            raise self._error("it was written by a newer turngate. Upgrade this one.")
        if not body.startswith(self._start):
            if self._passphrase:
                raise self._error(f"it was made with a key file. Unset {self._variable}.")
            raise self._error(f"it was made with a passphrase. Set {self._variable}.")
        header, ciphertext = body[:HEADER_BYTES], body[HEADER_BYTES:]
        try:
            return self._cipher(header).decrypt(header[-NONCE_BYTES:], ciphertext, header)
        except InvalidTag:
            holder = self._variable if self._passphrase else self._key_file
            raise self._error(f"wrong key. {holder} is not what it was made with.") from None

    def _cipher(self, header: bytes) -> AESGCM:
        if self._passphrase:
            salt = header[len(self._start) : -NONCE_BYTES]
            scrypt = Scrypt(salt, KEY_BYTES, n=SCRYPT_COST, r=8, p=1)
            return AESGCM(scrypt.derive(os.fsencode(self._passphrase)))
        key = private.read(self._key_file)
        if key is None or len(key) != KEY_BYTES:
            state = "missing" if key is None else "damaged"
            raise self._error(f"its key, {self._key_file}, is {state}. Restore that file.")
        return AESGCM(key)

    def _make_key_file(self) -> None:
        """One that exists is never replaced: the vault of another home may need it."""
        if private.read(self._key_file) is None:
            with private.PrivateFile(self._key_file) as file:
                if private.read(self._key_file) is None:  # nobody made it while we waited
                    file.write(os.urandom(KEY_BYTES))

    def _error(self, cause: str) -> SetupError:
        return SetupError(f"the vault {self._vault} cannot be opened: {cause}")
