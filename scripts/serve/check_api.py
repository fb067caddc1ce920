"""Runs the black-box suite, a generated client and schemathesis against `serve`, then searches for secrets."""

import gzip
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from local_server import ADMIN_KEY, OFFLINE, Client, serving

from stack import ROOT

# The suite's visitors are at 2001:db8:x:y::77, and schemathesis is at 198.51.100.77.
FORBIDDEN = {
    "an API key": rb"wp_[A-Za-z0-9]{40}|" + ADMIN_KEY.encode(),
    "a cookie": rb"wps_[A-Za-z0-9]{40}",
    "an invitation": rb"usr_[A-Za-z0-9]{14}-[0-9]{10}-[A-Za-z0-9]{32}",
    "a password": rb"a password to keep out of storage|another long one",
    "a visitor's address": rb"2001:0?db8:|198\.51\.100\.77|\x20\x01\x0d\xb8.{4}\x00{7}\x77",
}
# Finding these shows that the search sees into the tables, the archive and the log.
EXPECTED = [b"https://secret.example/vault", b"Windows", b"/v1/urls/{code}"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def run_suite(client: Client) -> None:
    target = {"WAYPOST_TEST_URL": client.url, "WAYPOST_TEST_KEY": ADMIN_KEY}
    command = ["cargo", "test", "--workspace", "--test", "waypost", "blackbox::", "--", "--test-threads", "8"]
    subprocess.run(command, env=os.environ | OFFLINE | target, check=True)


def run_generated_client(client: Client) -> None:
    subprocess.run(["npm", "test"], cwd=ROOT / "shared/api/client", env=os.environ | client.environment(), check=True)


def run_schemathesis(client: Client, folder: Path) -> None:
    """Names a real link, account and host in most requests, so that they reach past the 404."""
    code = client.post("/v1/urls", {"longUrl": "https://example.com/", "maxClicks": 100})["code"]
    client.visit(code)
    (folder / "schemathesis.toml").write_text(
        f'[dictionaries.codes]\nvalues = ["{code}"]\n\n'
        '[parameters]\n"path.code" = { dictionary = "codes", probability = 0.8 }\n'
    )
    options = ["--checks", CHECKS, "--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing"]
    headers = ["-H", f"Authorization: Bearer {ADMIN_KEY}", "-H", "X-Forwarded-For: 198.51.100.77"]
    # It would otherwise find its own key in the list and revoke it, and test nothing after that.
    spared = ["--exclude-operation-id", "revoke_key", "--exclude-operation-id", "limit_key"]
    run = ["schemathesis", "run", f"{client.url}/v1/openapi.json", "--suppress-health-check", "all", *options, *headers]
    subprocess.run([*run, *spared], cwd=folder, check=True)
    subprocess.run([*run, *(word.replace("exclude", "include") for word in spared)], cwd=folder, check=True)


def contents(folder: Path) -> dict[Path, bytes]:
    """Every file, with Parquet decompressed."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path in folder.rglob("*.parquet"):
        files[path] += repr(duckdb.read_parquet(str(path)).fetchall()).encode()
    return files


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as scratch:
        folder = Path(kept)
        with serving(binary, folder / "data", "--trust-proxy", "127.0.0.1", log_file=folder / "log") as client:
            run_suite(client)
            run_generated_client(client)
            run_schemathesis(Client(client.port), Path(scratch))
        files = contents(folder)
        # The tables' items are compressed, and a backup has each as text.
        backup = Path(scratch) / "backup"
        subprocess.run([binary, "admin", "backup", "--data", folder / "data", backup], env=OFFLINE, check=True)
        files[backup] = gzip.decompress(backup.read_bytes())
    leaks = [
        f"{path.name} holds {what}"
        for what, pattern in FORBIDDEN.items()
        for path, content in files.items()
        if re.search(pattern, content, re.DOTALL)
    ]
    blind = [f"{text!r} was not found" for text in EXPECTED if not any(text in content for content in files.values())]
    if leaks or blind:
        sys.exit("\n".join(leaks + blind))
    print(f"No key, cookie, invitation, password or address is in the log, a backup or {len(files) - 2} stored files.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
