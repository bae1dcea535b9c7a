#!/usr/bin/env python3
"""Restores this dataset's opening prompts and personas from its sources.

    pip install pyarrow
    python3 enrich.py --in train.parquet --out enriched.parquet

Sources on the Hugging Face Hub are fetched at the commits that the dataset records, through the standard cache
(HF_TOKEN, HF_ENDPOINT, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE are honoured). Name any others with --prompts and
--personas. The result holds the sources' text, under their own licences: do not redistribute it.
"""

import argparse
import glob
import gzip
import hashlib
import io
import itertools
import json
import math
import os
import re
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    sys.exit('enrich.py needs pyarrow. Run "pip install pyarrow".')

FORMAT = 1
DEFAULT_HINTS = {
    "format": FORMAT,
    "redacted": True,
    "prompts": {
        "source": "hf://datasets/HuggingFaceH4/ultrachat_200k@8049631c405ae6576f93f445c6b8166f76f5505a"
        "/data/train_sft-*.parquet",
        "repeat": 1,
    },
    "personas": {
        "source": "hf://datasets/nvidia/Nemotron-Personas-USA@5b4cd35ab46490c1da1bd2b5a2324d6f871be180"
        "/data/train-00000-of-00011.parquet"
    },
}
DETAILS = ["age", "sex", "occupation", "city", "state"]
ADDED = [("persona", pa.string())] + [(f"persona_{d}", pa.int32() if d == "age" else pa.string()) for d in DETAILS]
MESSAGES = pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())]))


class InputError(Exception):
    """A bad command line or input. The message names the cause and what to do."""


def note(message):
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", message), file=sys.stderr)


def sha256_of(path):
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


# Which files a source names


def format_of(name):
    match = re.search(r"\.(parquet|arrow|jsonl|ndjson|json|csv|tsv|txt)(\.gz)?$", name.lower())
    return match and match[1]


def is_data(name):
    beside = r"(^|/)(readme|licen[cs]e|notice|dataset_infos?|dataset_dict|state|cache-\w+)\.\w+$|(^|/)(~\$|\.)"
    return bool(format_of(name)) and not re.search(beside, name, re.I)


def is_training(split):
    return not re.search(r"(^|[_.-])(test|testing|val|valid|validation|dev|eval|evaluation)($|[_.-])", split, re.I)


def is_training_data(name):
    shard = re.search(r"(?:^|/)([^/]+?)-\d{5}-of-\d{5}[^/]*$", name)
    return is_data(name) and is_training(shard[1] if shard else "")


def is_glob(pattern):
    return re.search(r"[*?[{]", pattern)


def expand_braces(pattern):
    match = re.search(r"\{([^{}]*,[^{}]*)\}", pattern)
    if not match:
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [full for choice in match[1].split(",") for full in expand_braces(before + choice + after)]


def folder_files(folder):
    if (folder / "release/manifest.json").exists():
        return folder_files(folder / "release")
    if (folder / "manifest.json").exists() and (folder / "data").exists():
        return folder_files(folder / "data")
    if (folder / "dataset_dict.json").exists():
        splits = json.loads((folder / "dataset_dict.json").read_bytes())["splits"]
        return [file for split in filter(is_training, splits) for file in folder_files(folder / split)]
    if (folder / "state.json").exists() and (folder / "dataset_info.json").exists():
        return [folder / file["filename"] for file in json.loads((folder / "state.json").read_bytes())["_data_files"]]
    return [folder / name for name in filter(is_training_data, names_below(folder))]


def names_below(folder):
    found = map(Path, glob.glob(os.path.join(glob.escape(str(folder)), "**"), recursive=True))
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def source_files(spec):
    if spec.startswith("hf://"):
        files = hub_files(spec)
    elif os.path.exists(spec):
        files = folder_files(Path(spec)) if os.path.isdir(spec) else [Path(spec)]
    else:
        found = {path for pattern in expand_braces(spec) for path in glob.glob(pattern, recursive=True)}
        files = [Path(path) for path in sorted(found) if is_data(os.path.basename(path))]
    if not files:
        raise InputError(f'"{spec}" names no file of data. Give a file, a glob, a folder or an hf://datasets/ path.')
    return files


# The Hugging Face Hub


class Hub(urllib.request.HTTPRedirectHandler):
    def __init__(self, repo):
        env = os.environ.get
        self.repo = repo
        self.endpoint = (env("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        self.offline = env("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true")
        home = Path(env("HF_HOME") or Path(env("XDG_CACHE_HOME") or "~/.cache", "huggingface")).expanduser()
        self.cache = Path(env("HF_HUB_CACHE") or home / "hub").expanduser() / f"datasets--{repo.replace('/', '--')}"
        token_file = Path(env("HF_TOKEN_PATH") or home / "token")
        self.token = (env("HF_TOKEN") or (token_file.read_text() if token_file.is_file() else "")).strip()

    def request(self, url):
        """Large files redirect to storage hosts, which must not see the token."""
        is_hub = urllib.parse.urlsplit(url)[:2] == urllib.parse.urlsplit(self.endpoint)[:2]
        return urllib.request.Request(
            url, headers={"Authorization": f"Bearer {self.token}"} if is_hub and self.token else {}
        )

    def redirect_request(self, request, body, code, message, headers, url):
        return self.request(url)

    def get(self, url):
        try:
            return urllib.request.build_opener(self).open(self.request(url), timeout=60)
        except urllib.error.HTTPError as error:
            if error.code in (401, 403, 404):
                fix = "Check the path; for a private or gated dataset, set HF_TOKEN"
                raise InputError(f"The Hub answered {error.code} for {self.repo}. {fix}.") from error
            raise

    def commit_of(self, revision):
        if re.fullmatch("[0-9a-f]{40}", revision):
            return revision
        if self.offline:
            return (self.cache / "refs" / revision).read_text().strip()
        with self.get(f"{self.endpoint}/api/datasets/{self.repo}/revision/{urllib.parse.quote(revision, '')}") as reply:
            commit = json.load(reply)["sha"]
        (self.cache / "refs" / revision).parent.mkdir(parents=True, exist_ok=True)
        (self.cache / "refs" / revision).write_text(commit)
        return commit

    def listing(self, commit, folder):
        url = f"{self.endpoint}/api/datasets/{self.repo}/tree/{commit}/{urllib.parse.quote(folder)}".rstrip("/")
        url += "?recursive=true"
        while url:
            with self.get(url) as reply:
                yield from (entry for entry in json.load(reply) if entry["type"] == "file")
                following = re.search(r'<([^>]+)>;\s*rel="next"', reply.headers.get("Link", ""))
            url = following and following[1]

    def download(self, commit, entry, target):
        checksum = (entry.get("lfs") or entry)["oid"]
        if not re.fullmatch("[0-9a-f]+", checksum) or not is_plain_path(entry["path"]):
            raise OSError(f"the Hub lists a file that cannot be cached, {entry['path']!r}")
        blob = self.cache / "blobs" / checksum
        for folder in (blob.parent, target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        if not blob.exists():
            note(f"Downloading {entry['path']} of {self.repo} ({entry['size'] / 1e6:.1f} MB)")
            digest = hashlib.sha256() if entry.get("lfs") else hashlib.sha1(b"blob %d\0" % entry["size"])
            draft = blob.with_suffix(f".{os.getpid()}.tmp")
            url = f"{self.endpoint}/datasets/{self.repo}/resolve/{commit}/{urllib.parse.quote(entry['path'])}"
            try:
                with self.get(url) as reply, open(draft, "wb") as file:
                    for block in iter(lambda: reply.read(1 << 20), b""):
                        digest.update(block)
                        file.write(block)
                if digest.hexdigest() != checksum:
                    raise OSError(f"{entry['path']} does not match its checksum")
                draft.replace(blob)
            finally:
                draft.unlink(missing_ok=True)
        try:
            target.unlink(missing_ok=True)
            target.symlink_to(os.path.relpath(blob, target.parent))
        except OSError:  # Windows lets few users make links.
            blob.replace(target)


def is_plain_path(path):
    return not re.search(r"[\\:]", path) and not {"", ".", ".."} & set(path.split("/"))


def glob_regex(pattern):
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.findall(r"\*\*/?|\[[^\]]+\]|.", pattern)
    return "".join(wildcards.get(p) or (p.replace("[!", "[^") if len(p) > 1 else re.escape(p)) for p in parts)


def hub_files(spec):
    shape = r"hf://datasets/(\w[\w.-]*/\w[\w.-]*)(?:@(refs/(?:convert|pr)/[\w.-]+|[^/]+))?(?:/(.*?))?/*"
    match = re.fullmatch(shape, spec)
    repo, revision, pattern = match.groups("") if match else ("", "", "")
    revision = re.sub("^~parquet$", "refs/convert/parquet", re.sub("(?i)%2f", "/", revision or "main"))
    if not repo or not is_plain_path(revision) or (pattern and not is_plain_path(pattern)):
        raise InputError(f'"{spec}" is not a Hub path. Write hf://datasets/OWNER/NAME[@REVISION]/FILE, FOLDER or GLOB.')
    hub = Hub(repo)
    commit = hub.commit_of(revision)
    snapshot = hub.cache / "snapshots" / commit
    if (snapshot / pattern).is_file():
        return [snapshot / pattern]
    if hub.offline:
        entries = dict.fromkeys(names_below(snapshot))
    else:
        folder = re.split(r"[*?[{]", pattern)[0].rpartition("/")[0]
        entries = {entry["path"]: entry for entry in hub.listing(commit, folder)}
    matches = re.compile("|".join(f"{glob_regex(one or '**')}(?:/.*)?" for one in expand_braces(pattern))).fullmatch
    is_wanted = is_data if is_glob(pattern) else is_training_data
    names = [pattern] if pattern in entries else sorted(name for name in entries if matches(name) and is_wanted(name))
    if hub.offline and not names:
        raise InputError(f"HF_HUB_OFFLINE is set, and the cache lacks {spec}. Run once without it.")
    for name in names:
        if not (snapshot / name).exists():
            hub.download(commit, entries[name], snapshot / name)
    return [snapshot / name for name in names]


# Rows, read by the rules that the dataset was made with: an id may be the SHA-256 of the text


def key_of(name):
    return re.sub(r"[\s_-]+", "", name.lower())


def find_column(header, names):
    for name in names:
        matches = [column for column in header if key_of(column) == key_of(name)]
        if matches:
            return name if name in matches else matches[0]
    return None


def open_bytes(path):
    return gzip.open(path) if path.name.lower().endswith(".gz") else open(path, "rb")


def open_text(path):
    file = open_bytes(path)
    return io.TextIOWrapper(file, "utf-16" if file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def strip(text):
    return text.strip(
        " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
    )


def json_rows(text):
    decoder, start, at = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, at):
        value, at = decoder.raw_decode(text, found.start())
        if isinstance(value, dict) and isinstance(value.get("rows"), list):
            yield from (row.get("row", row) if isinstance(row, dict) else row for row in value["rows"])
        else:
            yield from value if isinstance(value, list) else [value]


def table_rows(text, delimiter):
    """Unlike the csv module, this keeps the quotes of a cell such as: "Stop" means what?"""
    end = re.escape(delimiter)
    cell = re.compile(rf'(?:(?!{end})[ \t])*(?:"([^"]*(?:""[^"]*)*)")?([^{end}\n]*)({end}|\n|\Z)')
    cells = []
    for match in cell.finditer(text):
        quoted, rest, closer = match.groups()
        if quoted is not None:
            quoted = quoted.replace('""', '"')
            rest = f'"{quoted}"{rest}' if rest.strip(" ") else quoted
        cells.append(strip(rest))
        if closer != delimiter:
            yield cells
            cells = []


def find_header(text, names, is_text):
    """The first row to name the main column: its number, its delimiter and its cells."""
    top = [
        (row, delimiter, cells)
        for delimiter in ("\t" if is_text else ",;\t|")
        for row, cells in enumerate(itertools.islice(table_rows(text, delimiter), 20), 1)
        if any(cells)
    ]
    top.sort(key=lambda candidate: (candidate[0], -len(candidate[2])))
    naming = [candidate for candidate in (top[:1] if is_text else top) if find_column(candidate[2], names)]
    if not naming:
        return None
    row, delimiter, cells = naming[0]
    if sum(map(bool, cells)) == 1:
        next_row = next((candidate[0] for candidate in top if candidate[0] > row), None)
        for other in naming:
            if other[0] == next_row and sum(map(bool, other[2])) > 1 and all(c.count(" ") < 3 for c in other[2]):
                return other
    return row, delimiter if len(cells) > 1 else "\0", cells


def raw_rows(path, fields):
    kind = format_of(path.name)
    if kind == "parquet":
        file = pq.ParquetFile(path)
        columns = {find_column(file.schema_arrow.names, names) for names in fields} - {None}
        for batch in file.iter_batches(2048, columns=list(columns)):
            yield from batch.to_pylist()
    elif kind == "arrow":
        with open_bytes(path) as file:
            if file.peek(6).startswith(b"ARROW1"):
                file.read(8)  # The file format is the stream format, with a prefix and an index.
            for batch in pa.ipc.open_stream(file):
                columns = {find_column(batch.schema.names, names) for names in fields} - {None}
                yield from batch.select(list(columns)).to_pylist()
    elif kind in ("jsonl", "ndjson"):
        with open_text(path) as file:
            yield from map(json.loads, filter(None, map(strip, file)))
    elif kind:
        with open_text(path) as file:
            text = file.read()
        if kind == "json":
            yield from json_rows(text)
        elif found := find_header(text, fields[0], kind == "txt"):
            row, delimiter, header = found
            for cells in itertools.islice(table_rows(text, delimiter), row, None):
                if cells[: len(header)] != header:
                    yield dict(itertools.zip_longest(header, cells[: len(header)]))
        elif kind == "txt":
            yield from map(strip, text.split("\n"))
    else:
        raise ValueError("its name does not end in .parquet, .arrow, .jsonl, .json, .csv, .tsv or .txt")


def text_of(cell):
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, str):
        return cell if cell.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", cell)
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return (
        json.dumps(cell, ensure_ascii=False, separators=(",", ":"))
        if isinstance(cell, (bool, list, dict))
        else str(cell)
    )


def opening_of(column, cell):
    if isinstance(cell, str) and cell and key_of(column) == "messages":
        cell = json.loads(cell)
    if isinstance(cell, list):
        return next((message.get("content") for message in cell if message.get("role") == "user"), None)
    return cell


def trimmed(cell):
    return (text_of(cell) or "").strip(" \t\n\r\xa0") or None


def age_of(text):
    match = re.fullmatch(r"([0-9]{1,3})([.,][0-9]{1,2})?", text or "")
    return int(match[1]) if match else None


def load(name, spec, hint, fields, wanted):
    """Maps each id in `wanted` to its text and details. `fields` lists the columns of the text, the id and each detail."""
    files = source_files(spec)
    if "sha256" in hint and set(hint["sha256"]) - set(map(sha256_of, files)):
        note(f"These {name} are not the very files that the release was made from. Check that ids agree.")
    found = {}
    for path in files:
        header = columns = None
        has_text = False
        try:
            for row in raw_rows(path, fields):
                row = row if isinstance(row, dict) else {fields[0][0]: row}
                if row.keys() != header:
                    header, columns = row.keys(), [find_column(row, names) for names in fields]
                text = text_of(opening_of(columns[0], row.get(columns[0]))) if columns[0] else None
                if not text or not strip(text.replace("\u200b", "")):
                    continue
                has_text = True
                key = trimmed(row.get(columns[1])) or hashlib.sha256(text.encode()).hexdigest()
                if key in wanted:
                    first = found.setdefault(key, (text, *(trimmed(row.get(column)) for column in columns[2:])))
                    if first[0] != text:
                        raise InputError(f"The id {key!r} names two {name} in {path}. Give each its own id.")
        except (ValueError, OSError, EOFError, AttributeError, pa.ArrowException) as error:
            raise InputError(
                f"Cannot read {path}: {error}. Check that it is whole, and UTF-8 if it is text."
            ) from error
        if not has_text:
            note(f'{path} has no text in a column "{fields[0][0]}".')
    missing = sorted(wanted - found.keys())
    if missing:
        examples = ", ".join(map(repr, missing[:3]))
        fix = f"Give --{name} the source that the release was made from."
        raise InputError(f"The {name} lack {len(missing):,} of the ids, such as {examples}. {fix}")
    return found


# The release


def release_tables(path):
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a release's train.parquet.")
    if not path.is_dir():
        return [path]
    folder = path / "release" if (path / "release").exists() else path
    files = sorted(file for file in folder.iterdir() if re.fullmatch(r"train(-\d+-of-\d+)?\.parquet", file.name))
    if not files:
        raise InputError(f"{path} holds no train.parquet. Give a generated release.")
    return files


def inspect_tables(files):
    """The schema that the files share, and their hints if they carry any."""
    kinds = []
    for path in files:
        try:
            file = pq.ParquetFile(path)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {path}: {error}. Give a release's train.parquet.") from error
        for name in ("prompt_id", "persona_uuid", "messages"):
            if name not in file.schema_arrow.names:
                raise InputError(f'{path} has no column "{name}". Give a generated release\'s train.parquet.')
        if "persona" in file.schema_arrow.names:
            raise InputError(f"{path} is already enriched. Give the release's own table.")
        kinds.append((file.schema_arrow, (file.metadata.metadata or {}).get(b"colloquy")))
    if any(kind != kinds[0] for kind in kinds):
        raise InputError("The files are not of one release. Enrich each release on its own.")
    schema, written = kinds[0]
    try:
        hints = written and json.loads(written)
        # A release may come from anyone, so its hints can name the Hub but never a local file.
        sources = [hints[name].get("source", "hf://") for name in ("prompts", "personas")] if hints else []
        if not hints or (hints["format"] <= FORMAT and all(source.startswith("hf://") for source in sources)):
            return schema, hints
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"The metadata of {files[0]} is damaged, or from a later Colloquy. Use the enrich.py beside it.")


def refuse_output(out, inputs):
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a file. Give --out a file's name.")
    if out.exists() and any(path and os.path.exists(path) and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is one of the inputs, and would be replaced. Give --out another name.")
    folder = out.parent.resolve()
    if (folder / "manifest.json").exists() and (folder.parent / "private/folder.json").exists():
        raise InputError(f"{folder} is for publishing, and the result holds source text. Put --out somewhere else.")


def batches(files, columns=None):
    for path in files:
        yield from pq.ParquetFile(path).iter_batches(2048, columns=columns)


def ids_of(batch, hints):
    """The ids in the sources of each row's prompt and persona."""
    prompts, personas = (
        batch[name].cast(pa.string()).fill_null("").to_pylist() for name in ("prompt_id", "persona_uuid")
    )
    return [re.sub(r"-r\d+$", "", key) for key in prompts] if hints["prompts"]["repeat"] > 1 else prompts, personas


def enriched(batch, schema, hints, prompts, personas):
    prompt_ids, persona_ids = ids_of(batch, hints)
    conversations = batch["messages"].to_pylist()
    for messages, key in zip(conversations, prompt_ids):
        if key in prompts and messages and messages[0]["content"] is None:
            messages[0]["content"] = prompts[key][0]
    columns = {name: batch[name] for name in batch.schema.names}
    columns["messages"] = conversations
    columns.update(zip((name for name, _ in ADDED), zip(*(personas[key] for key in persona_ids))))
    columns["persona_age"] = [age_of(age) for age in columns["persona_age"]]
    return pa.table(columns, schema)


def enrich(args):
    files = [file for path in args.inputs for file in release_tables(path)]
    refuse_output(args.out, [*files, args.prompts, args.personas])
    schema, hints = inspect_tables(files)
    if not hints and not (args.prompts and args.personas):
        note(f"{files[0]} does not name its sources. Assuming UltraChat and Nemotron-Personas-USA.")
    hints = hints or DEFAULT_HINTS
    sources = {}
    for name in ("prompts", "personas") if hints["redacted"] else ("personas",):
        sources[name] = getattr(args, name) or hints[name].get("source")
        if not sources[name]:
            raise InputError(f"This release was made from local files of {name}. Name them with --{name}.")

    wanted = {"prompts": set(), "personas": set()}
    for batch in batches(files, ["prompt_id", "persona_uuid"]):
        for keys, more in zip(wanted.values(), ids_of(batch, hints)):
            keys.update(more)
    column, id_column = hints["prompts"].get("column"), hints["prompts"].get("idColumn", "prompt_id")
    fields = {
        "prompts": [[column] if column else ["prompt", "messages"], [id_column]],
        "personas": [[name] for name in ("persona", "uuid", *DETAILS)],
    }
    loaded = {name: load(name, spec, hints[name], fields[name], wanted[name]) for name, spec in sources.items()}

    schema = pa.schema([(field.name, MESSAGES if field.name == "messages" else field.type) for field in schema] + ADDED)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    draft = args.out.with_name(f"{args.out.name}.{os.getpid()}.tmp")
    rows = 0
    try:
        with pq.ParquetWriter(draft, schema) as writer:
            for batch in batches(files):
                writer.write_table(enriched(batch, schema, hints, loaded.get("prompts", {}), loaded["personas"]))
                rows += batch.num_rows
        draft.replace(args.out)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {rows:,} conversation{'' if rows == 1 else 's'} to {args.out}")
    note("It holds the sources' text, under their own licences. Use it locally; do not redistribute it.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--in",
        dest="inputs",
        type=Path,
        nargs="+",
        required=True,
        metavar="PATH",
        help="the release's Parquet file or files, or its folder",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the Parquet file to write")
    for name in ("prompts", "personas"):
        parser.add_argument(f"--{name}", metavar="SOURCE", help="a file, glob, folder or hf://datasets/ path")
    try:
        enrich(parser.parse_args())
    except InputError as error:
        note(f"enrich.py: {error}")
        return 2
    except (OSError, pa.ArrowException) as error:
        note(f"enrich.py: {error}. Check the network and the disk, and run it again.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
