#!/usr/bin/env python3
"""Makes throw-away certificates with openssl: certificates.py FOLDER

Each is NAME.pem with NAME.key. `ca` signs all but `other-ca`, and `stranger`, which that signs.
"""

import ssl
import subprocess
import sys
from pathlib import Path

LOOPBACK = "DNS:localhost,IP:127.0.0.1,IP:::1"
CONFIG = """
[ca]
default_ca = test
[test]
database = index.txt
new_certs_dir = .
rand_serial = yes
unique_subject = no
default_md = sha256
copy_extensions = copy
policy = policy
[policy]
commonName = supplied
[req]
distinguished_name = policy
"""


def make_certificates(folder: Path) -> None:
    def openssl(command: str) -> None:
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)

    def request(name: str, options: str) -> None:
        openssl(
            "req -config openssl.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} -keyout {name}.key {options}"
        )

    def issue(name: str, names: str, ca: str = "ca", dates: str = "-days 2") -> None:
        request(name, f"-addext subjectAltName={names} -out request.csr")
        openssl(
            f"ca -batch -notext -config openssl.cnf -cert {ca}.pem -keyfile {ca}.key {dates} "
            f"-in request.csr -out {name}.pem"
        )

    (folder / "openssl.cnf").write_text(CONFIG)
    (folder / "index.txt").touch()
    for ca in ("ca", "other-ca"):
        uses = "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign"
        request(ca, f"-x509 -days 2 {uses} -out {ca}.pem")
    issue("server", LOOPBACK)
    issue("client", "DNS:client.test")
    issue("stranger", LOOPBACK, ca="other-ca")
    issue("wrong-host", "DNS:elsewhere.test,DNS:127.0.0.1,IP:127.0.0.2")
    issue("expired", LOOPBACK, dates="-startdate 20200101000000Z -enddate 20200102000000Z")


def server_context(cert: Path, key: Path, client_ca: Path | None = None) -> ssl.SSLContext:
    """With `client_ca`, clients must show a certificate that it signed."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    if client_ca:
        context.load_verify_locations(client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


if __name__ == "__main__":
    make_certificates(Path(sys.argv[1]))
