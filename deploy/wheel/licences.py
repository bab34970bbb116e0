#!/usr/bin/python3
"""Gives a wheel the licences of the libraries that auditwheel put in it, from Debian's packages.

It refuses a library that LICENCES lacks, so that someone reads each one's terms first.
"""

import argparse
import base64
import hashlib
import re
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

# Each library's main licence, as SPDX names it. A package's copyright file also covers programs and
# Debian's packaging, which may be under the GPL and are not in the wheel.
LICENCES = {
    "libbsd": "BSD-3-Clause",
    "libcom_err": "LicenseRef-MIT-SIPB AND BSD-3-Clause",
    "libexpat": "MIT",
    "libgssapi_krb5": "LicenseRef-MIT-Kerberos",
    "libjansson": "MIT",
    "libk5crypto": "LicenseRef-MIT-Kerberos",
    "libkeyutils": "LGPL-2.0-or-later",
    "libkrb5": "LicenseRef-MIT-Kerberos",
    "libkrb5support": "LicenseRef-MIT-Kerberos",
    "libmd": "BSD-3-Clause",
    "libmsgpack": "BSL-1.0",
    "libmsgpackc": "BSL-1.0",
    "libnorm": "LicenseRef-NRL",
    "libpgm": "LGPL-2.1-only",
    "libsodium": "ISC",
    "libsqlite3": "blessing",
    "libyaml": "MIT",
    "libzmq": "LGPL-3.0-or-later",
}
COMMON = Path("/usr/share/common-licenses")

NOTICE = """\
fedcomm is under the MIT licence. This wheel also holds these shared libraries, in fedcomm.libs,
each under its own terms. They are Debian's builds; auditwheel changed only their names, the names
by which they load each other, and their search paths. You may replace any with a build of your own
under the same file name. What their terms cite in {common} is in this folder.

{rows}

Whoever passes this wheel on must offer the source of those under the LGPL or the MPL with it.
On Debian {release}, with deb-src among apt's sources, this fetches it:

apt-get source --download-only {sources}
"""


@dataclass
class Library:
    file: str
    licence: str
    source: str  # Debian's source package, as NAME=VERSION
    terms: Path
    terms_name: str


def dpkg_query(*words: str) -> str:
    return subprocess.run(
        ["dpkg-query", *words], capture_output=True, text=True, check=False
    ).stdout


def package_of(file: str) -> str:
    """auditwheel puts the start of the original's SHA-256 in the copy's name."""
    if named := re.fullmatch(r"(.*)-([0-9a-f]{8})(\..*)", file):
        for line in dpkg_query("--search", f"*/{named[1]}{named[3]}").splitlines():
            package, _, path = line.partition(": ")
            original = Path(path).read_bytes() if Path(path).is_file() else b""
            if hashlib.sha256(original).hexdigest().startswith(named[2]):
                return package
    sys.exit(f"{file}: no installed Debian package has it, so its licence is not known")


def describe(file: str) -> Library:
    name = re.split(r"[-.]", file)[0]
    if name not in LICENCES:
        sys.exit(f"{file}: read its licence and, unless that is the GPL, list it in {__file__}")
    fields = "${Package} ${source:Package}=${source:Version}"
    package, source = dpkg_query("--show", f"--showformat={fields}", package_of(file)).split()
    terms = Path(__file__).with_name(f"{name}.txt")
    if not terms.exists():
        terms = Path("/usr/share/doc", package, "copyright")
    licence = LICENCES[name]
    if name == "libzmq" and b"\nLicense: MPL-2.0" in terms.read_bytes():  # since 4.3.5
        licence = "MPL-2.0"
    return Library(file, licence, source, terms, f"{package}.txt")


def licence_files(libraries: list[Library]) -> dict[str, bytes]:
    files = {library.terms_name: library.terms.read_bytes() for library in libraries}
    cited = set(re.findall(rf"{COMMON}/([\w.-]*\w)", b"".join(files.values()).decode()))
    if "LGPL-3" in cited:
        cited.add("GPL-3")  # the LGPL 3 is a list of additions to it
    files |= {name: (COMMON / name).read_bytes() for name in sorted(cited)}
    files["NOTICE"] = NOTICE.format(
        common=COMMON,
        rows="\n".join(
            f"{each.file}: {each.licence}; see {each.terms_name}; built from {each.source}"
            for each in libraries
        ),
        release=Path("/etc/debian_version").read_text().strip(),
        sources=" ".join(each.source for each in libraries if re.match("LGPL|MPL", each.licence)),
    ).encode()
    return {f"bundled/{name}": text for name, text in files.items()}


def declare(metadata: str, libraries: list[Library], files: list[str]) -> str:
    licences = {part for each in libraries for part in each.licence.split(" AND ")} - {"MIT"}
    fields = [f"License-Expression: {' AND '.join(['MIT', *sorted(licences)])}"]
    fields += [f"License-File: {name}" for name in files]
    before, found, after = metadata.partition("\nLicense-Expression: MIT\n")
    if not found:
        sys.exit("the wheel's licence is not MIT alone: has it been given the others already?")
    return "\n".join([before, *fields, after])


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def add_licences(wheel: Path, result: Path) -> None:
    with zipfile.ZipFile(wheel) as old:
        entries = {entry.filename: entry for entry in old.infolist() if not entry.is_dir()}
        contents = {name: old.read(name) for name in entries}
    libraries = [describe(Path(name).name) for name in sorted(contents) if ".libs/" in name]
    if not libraries:
        sys.exit(f"{wheel} holds no libraries: run `auditwheel repair` on it first")
    (record,) = (name for name in contents if name.endswith(".dist-info/RECORD"))
    info, files = Path(record).parent, licence_files(libraries)
    metadata = declare(contents[f"{info}/METADATA"].decode(), libraries, list(files))
    contents[f"{info}/METADATA"] = metadata.encode()
    contents |= {f"{info}/licenses/{name}": text for name, text in files.items()}
    del contents[record]
    lines = [record_line(name, content) for name, content in contents.items()]
    contents[record] = "".join([*lines, f"{record},,\n"]).encode()

    with zipfile.ZipFile(result, "w") as new:
        for name, content in contents.items():
            entry = zipfile.ZipInfo(name, entries[record].date_time)
            entry.external_attr = entries[name].external_attr if name in entries else 0o100644 << 16
            new.writestr(entry, content, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="as `auditwheel repair` left it")
    parser.add_argument("folder", type=Path, help="where to write the new one")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    add_licences(args.wheel, args.folder / args.wheel.name)
    print(args.folder / args.wheel.name)


if __name__ == "__main__":
    main()
