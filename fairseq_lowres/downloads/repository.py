"""Files from a git repository at one commit.

A commit id is a checksum over every file in it, and git verifies each object that it
receives, so a server can send these exact bytes or nothing.
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from fairseq_lowres.errors import UserError

GITHUB = "https://github.com"


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    paths: Sequence[str]  # files or folders
    credit: str
    terms: str

    def fetch(self, server: str) -> dict[str, bytes]:
        """Only the wanted files are transferred, where the server can filter."""
        address = f"{server.rstrip('/')}/{self.name}"
        with tempfile.TemporaryDirectory() as folder:

            def git(*arguments: str) -> bytes:
                # Run from a git hook, these would point at the user's own repository.
                local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
                environment = {key: value for key, value in os.environ.items() if key not in local}
                environment["GIT_TERMINAL_PROMPT"] = "0"
                done = subprocess.run(
                    ["git", "-C", folder, *arguments], capture_output=True, env=environment
                )
                if done.returncode:
                    reason = " ".join(done.stderr.decode(errors="replace").split())
                    raise UserError(
                        f"could not get commit {self.commit[:12]} of {address}: {reason}"
                    )
                return done.stdout

            git("init", "--quiet")
            git("remote", "add", "--", "origin", address)
            git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", self.commit)
            git("checkout", "--quiet", self.commit, "--", *self.paths)  # fetches them in one go
            names = git("ls-files", "-z").decode().split("\0")[:-1]
            # Read from the objects, which no line-ending setting has touched.
            return {name: git("cat-file", "blob", f"{self.commit}:{name}") for name in names}
