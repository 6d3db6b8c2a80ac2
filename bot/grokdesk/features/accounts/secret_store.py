"""The OAuth library's store: tokens, clients and sign-ins under way, encrypted in our database."""

import time
from typing import TYPE_CHECKING

from grokdesk.db.database import Database, Repository, marks, read_only, transaction_on
from grokdesk.features.accounts.keys import Keyring

if TYPE_CHECKING:
    from mcp.client.oauth import StoreKey

REENCRYPT_BATCH = 50


def _lock(key: "StoreKey", *_: object) -> list[str]:
    return [f"account:{key.context.user_id if key.context else key}"]


class SecretStore(Repository):
    """An `OAuthStore`. A value that cannot be decrypted counts as absent."""

    def __init__(self, db: Database, keys: Keyring) -> None:
        super().__init__(db)
        self.keys = keys

    @read_only
    def get(self, key: "StoreKey", /) -> str | None:
        return self._get(key)

    @transaction_on(_lock)
    def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if self._get(key) != expected:
            return False
        db, row, now = self.db, str(key), time.time()
        db.defer("delete from account_secrets where key = ?", row)
        if value is None:
            return True
        db.defer_insert(
            "account_secrets",
            key=row,
            account=key.context.user_id if key.context else "",
            kind=key.kind,
            key_id=self.keys.ids[0],
            body=self.keys.encrypt(row, value),
            expires_at=None if ttl is None else now + ttl,
        )
        if key.context and key.kind == "tokens":
            # If the account was deleted while the vendor issued these, they must be revoked too.
            db.defer_insert(
                "accounts",
                id=key.context.user_id,
                url=key.context.server_url,
                state="revoking",
                changed_at=now,
                due_at=now,
            )
        return True

    @transaction_on(_lock)
    def delete_account(self, key: "StoreKey", revoked: str | None, /) -> bool:
        """Delete all of an account, unless its tokens are no longer those that were revoked."""
        if not key.context or self._get(key) != revoked:
            return False
        self.db.defer("delete from accounts where id = ?", key.context.user_id)
        if self.db.execute("delete from account_secrets where account = ?", key.context.user_id):
            self.db.request_scrub()
        return True

    @read_only
    def has_tokens(self, account: str) -> bool:
        """Whether any are stored, even under a key that is lost."""
        sql = "select 1 from account_secrets where account = ? and kind = 'tokens'"
        return bool(self.db.value(sql, account))

    async def reencrypt(self) -> int:
        """Move what the older keys encrypted to the first, and count it."""
        if not (older := self.keys.ids[1:]):
            return 0
        page = f"select key from account_secrets where key_id in ({marks(older)}) and key > ?"
        moved, last = 0, ""
        while rows := await self._column(
            f"{page} order by key limit {REENCRYPT_BATCH}", *older, last
        ):
            for row in rows:
                moved += await self._reencrypt(row)
            last = rows[-1]
        return moved

    @read_only
    def _column(self, sql: str, *values: object) -> list[str]:
        return self.db.column(sql, *values)

    @transaction_on()
    def _reencrypt(self, key: str) -> int:
        for row in self.db.rows("select key_id, body from account_secrets where key = ?", key):
            if (text := self.keys.decrypt(key, row["key_id"], row["body"])) is not None:
                self.db.request_scrub()  # the old key may be the one that leaked
                # Matching on the body leaves alone a value that a refresh has just replaced.
                return self.db.execute(
                    "update account_secrets set key_id = ?, body = ? where key = ? and body = ?",
                    *(self.keys.ids[0], self.keys.encrypt(key, text), key, row["body"]),
                )
        return 0

    def _get(self, key: "StoreKey") -> str | None:
        rows = self.db.rows(
            "select key_id, body from account_secrets"
            " where key = ? and (expires_at is null or expires_at > ?)",
            *(str(key), time.time()),
        )
        return self.keys.decrypt(str(key), rows[0]["key_id"], rows[0]["body"]) if rows else None
