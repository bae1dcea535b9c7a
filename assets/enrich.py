#!/usr/bin/env python3
"""Restores this dataset's prompts, briefs or logs, and its personas, from their sources.

    pip install pyarrow huggingface_hub
    python3 enrich.py --in train.parquet --out enriched.parquet

Sources on the Hugging Face Hub are downloaded at the commits that the dataset records. Name any others with --prompts
and --personas. The result holds the sources' text, under their own licences: do not redistribute it.
"""

# The Parquet metadata says how each source file was read, and has a checksum of the text that it gave. This script
# follows that record for the usual forms of data. For a rarer form the checksum fails, and nothing is written.

import argparse
import ast
import contextlib
import csv
import functools
import glob
import gzip
import hashlib
import itertools
import json
import os
import re
import sys
import unicodedata
from pathlib import Path
from zipfile import BadZipFile

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    sys.exit('enrich.py needs pyarrow. Run "pip install pyarrow huggingface_hub".')

FORMAT = 2
DEFAULT_HINTS = {
    "format": 1,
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
FACTS = ["age", "sex", "occupation", "city", "state"]
FORMATS = {
    **{name: name for name in ("parquet", "arrow", "jsonl", "json", "csv", "xlsx")},
    **{"ndjson": "jsonl", "tsv": "csv", "txt": "lines", "md": "markdown", "mdx": "markdown", "markdown": "markdown"},
}
ROLE_KEYS = ["role", "from", "speaker", "author", "sender"]
# Any other role is the assistant.
ROLES = {
    **dict.fromkeys(["user", "human", "prompter"], "user"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["function_call", "tool_call"], "call"),
    **dict.fromkeys(["tool", "function", "observation", "function_response", "tool_response", "ipython"], "tool"),
}
USE_COLLOQUY = 'use "colloquy enrich", which takes the same options and reads every format'


class InputError(Exception):
    """A bad command line or input. The message names the cause and what to do."""


def note(message):
    print(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", message), file=sys.stderr)


# Finding a source's files


def download(spec, paths=None):
    """Returns the cached copies of `paths`. Without them, returns the local path or glob that stands for `spec`."""
    match = re.fullmatch(r"hf://datasets/([^/@]+/[^/@]+)(?:@(refs/\w+/[^/]+|[^/]+))?/?(.*)", spec)
    if not match or ".." in re.split(r"[/\\]", "/".join([spec, *(paths or [])])):
        raise InputError(f'"{spec}" is not a Hub path. Write hf://datasets/OWNER/NAME[@REVISION]/FILE, FOLDER or GLOB.')
    try:
        import huggingface_hub as hub
    except ImportError as error:
        raise InputError(f'Downloading {spec} needs huggingface_hub. Run "pip install huggingface_hub".') from error
    repo, pattern = {"repo_id": match[1], "repo_type": "dataset", "revision": match[2]}, match[3].strip("/")
    try:
        if paths:
            return [Path(hub.hf_hub_download(filename=path, **repo)) for path in paths]
        folder = hub.snapshot_download(allow_patterns=[pattern or "*", f"{pattern}/*"], **repo)
        return os.path.join(folder, pattern)
    except (hub.errors.HfHubHTTPError, hub.errors.LocalEntryNotFoundError, ValueError) as error:
        fix = (
            "Check the path and the network, unset HF_HUB_OFFLINE, and set HF_TOKEN if the dataset is gated or private"
        )
        raise InputError(f"Cannot download {spec} ({type(error).__name__}). {fix}.") from error


def format_of(path):
    return FORMATS.get(path.name.lower().removesuffix(".gz").rpartition(".")[2])


def sha256_of(path):
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


def source_files(name, given, hint):
    """Returns each file of a source with the record of how to read it."""
    readings = [each for each in hint.get("reading", {}).get("files", []) for _ in range(each["count"])]
    spec = given or hint.get("source")
    if not spec:
        raise InputError(f"This release was made from local files of {name}. Name them with --{name}.")
    if not given and hint.get("paths"):
        files = download(spec, hint["paths"])
    else:
        local = download(spec) if spec.startswith("hf://") else spec
        found = [local] if os.path.exists(local) else glob.glob(local, recursive=True)
        files = sorted(file for path in map(Path, found) for file in [path, *path.glob("**/*")] if file.is_file())
        files = [file for file in files if format_of(file)]
        if not files:
            raise InputError(f'"{spec}" names no file that this script can read. Check it, or {USE_COLLOQUY}.')
        sums = hint.get("sha256", [])
        by_sum = {sha256_of(file): file for file in files} if sums else {}
        if sums and by_sum.keys() >= set(sums):
            files = [by_sum[each] for each in sums]
        else:
            if sums:
                note(f"These {name} are not the very files that the release was made from.")
            beside_data = re.compile(r"(readme|licen[cs]e|notice|dataset_infos?|dataset_dict|state|manifest)\.", re.I)
            files = [file for file in files if len(files) == 1 or not beside_data.match(file.name)]
            return [(file, likely_reading(name, file, hint, readings)) for file in files]
    return list(zip(files, readings or [likely_reading(name, file, hint, []) for file in files]))


def likely_reading(name, path, hint, readings):
    """For a file that the release has no record of: as a recorded file of its format was read, or as is usual."""
    if name == "prompts":
        body = [hint["column"]] if "column" in hint else ["prompt", "messages"]
        usual = {"body": body, "id": [hint.get("idColumn", "prompt_id")]}
    else:
        usual = {"body": [hint.get("column", "persona")], "id": ["uuid"], **{fact: [fact] for fact in FACTS}}
    alike = [reading for reading in readings if reading["format"] == format_of(path)]
    plain = {"format": format_of(path), "separator": "\t" if ".tsv" in path.name.lower() else ",", "headerRow": 1}
    return alike[0] if alike else {**plain, "columns": readings[0]["columns"] if readings else usual}


# Reading rows


def normalised(value, keep_nulls=True):
    """Makes a value print as it does in JavaScript. In Parquet and Arrow, a null stands for a key that is absent."""
    if isinstance(value, dict):
        return {key: normalised(item, keep_nulls) for key, item in value.items() if keep_nulls or item is not None}
    if isinstance(value, list):
        return [normalised(item, keep_nulls) for item in value]
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value


def text_of(cell):
    if isinstance(cell, (str, bytes)):
        return cell if isinstance(cell, str) else cell.decode()
    cell = normalised(cell)
    if isinstance(cell, (bool, list, dict)):
        return json.dumps(cell, ensure_ascii=False, separators=(",", ":"))
    return "" if cell is None else str(cell)


def structure_of(cell):
    """The list or object that a cell holds as JSON or in Python's notation. Any other cell is returned as it is."""
    for parse in (json.loads, ast.literal_eval) if isinstance(cell, str) and re.match(r"\s*[\[{]", cell) else ():
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(cell.strip())
    return cell


def table_rows(rows, header_row):
    rows = ([text_of(cell).strip() for cell in row] for row in itertools.islice(rows, header_row - 1, None))
    header = next(rows, [])
    return (dict(itertools.zip_longest(header, row[: len(header)])) for row in rows)


def json_rows(text, reading):
    values, end, start = [], 0, re.compile(r"\S")
    while found := start.search(text, end):
        value, end = json.JSONDecoder().raw_decode(text, found.start())
        values.append(value)
    rows = values[0] if len(values) == 1 else values
    for key in reading.get("jsonPath", []):
        rows = rows[key]
    layout = reading.get("jsonLayout")
    if layout == "columns":
        columns = [cells.values() if isinstance(cells, dict) else cells for cells in rows.values()]
        return [dict(zip(rows, row)) for row in zip(*columns)]
    if layout == "split":
        return [dict(zip(map(str, rows["columns"]), row)) for row in rows["data"]]
    if layout == "values":
        header = rows.pop(0) if "headerRow" in reading else range(len(rows[0]))
        return [row[0] if len(row) == 1 else dict(zip(map(str, header), row)) for row in rows]
    if layout in ("hub", "index"):
        return [row["row"] for row in rows] if layout == "hub" else rows.values()
    return rows if isinstance(rows, list) else [rows]


def raw_rows(path, reading, used_columns):
    kind, open_file = reading["format"], gzip.open if path.name.lower().endswith(".gz") else open
    if kind == "parquet":
        file = pq.ParquetFile(path)
        for batch in file.iter_batches(2048, columns=used_columns(file.schema_arrow.names)):
            yield from batch.to_pylist()
    elif kind == "arrow":
        with open_file(path, "rb") as file:
            if file.peek(6).startswith(b"ARROW1"):
                file.read(8)  # The file format is the stream format, with a prefix and an index.
            for batch in pa.ipc.open_stream(file):
                yield from batch.select(used_columns(batch.schema.names)).to_pylist()
    elif kind == "xlsx":
        try:
            import openpyxl
        except ImportError as error:
            raise InputError(f'{path} is an Excel file. Run "pip install openpyxl", or {USE_COLLOQUY}.') from error
        with open_file(path, "rb") as file:
            sheet = openpyxl.load_workbook(file, data_only=True).worksheets[reading.get("sheet", 0)]
        yield from table_rows(sheet.values, reading["headerRow"])
    else:
        encoding = reading.get("encoding", "utf-8")
        encoding = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16"}.get(encoding, encoding)
        with open_file(path, "rt", encoding=encoding) as file:
            if kind == "csv":
                rows = csv.reader(file, delimiter=reading["separator"] or "\x1f", skipinitialspace=True)
                yield from table_rows(rows, reading["headerRow"])
            elif kind == "json":
                yield from json_rows(file.read(), reading)
            elif kind == "markdown":
                name = re.sub(r"(?i)\.\w+(\.gz)?$", "", path.name)
                yield {reading["columns"]["body"][0]: (text := file.read().strip()), "prompt": text, "name": name}
            else:
                lines = filter(None, map(str.strip, file))
                yield from map(json.loads, lines) if kind == "jsonl" else lines


def read_rows(path, reading):
    """Yields each row's cells by their purpose, such as `body` or `id`."""

    def key_of(name):
        return re.sub(r"[\s_-]+", "", name.lower())

    @functools.lru_cache(1000)
    def locate(header):
        loosely = {key_of(column): column for column in header}
        located = {}
        for purpose, names in reading["columns"].items():
            found = [name if name in header else loosely[key_of(name)] for name in names if key_of(name) in loosely]
            located[purpose] = found if purpose in ("details", "attributes") else found[:1]
        return {purpose: names for purpose, names in located.items() if names}

    is_columnar = reading["format"] in ("parquet", "arrow")
    for row in raw_rows(path, reading, lambda header: list({*itertools.chain(*locate(tuple(header)).values())})):
        row = row if isinstance(row, dict) else {reading["columns"]["body"][0]: row}
        cells = {}
        for purpose, names in locate(tuple(row)).items():
            cell = {name: row[name] for name in names} if purpose in ("details", "attributes") else row[names[0]]
            cells[purpose] = normalised(cell, keep_nulls=False) if is_columnar else cell
        yield cells


# Turning rows into prompts and personas


def first_of(record, *keys):
    return next((record[key] for key in keys if record.get(key) is not None), None)


def paragraphs(*texts):
    return "\n\n".join(text for text in texts if text and text.strip())


def role_and_text(message):
    role = first_of(message, *ROLE_KEYS)
    content = first_of(message, "content", "value", "text", "parts", "message")
    role = ROLES.get(role.strip().lower(), "assistant")
    if isinstance(content, list) and role != "call":
        parts = [first_of(part, "text", "content") if isinstance(part, dict) else part for part in content]
        content = "\n".join(parts) if parts and all(isinstance(part, str) for part in parts) else content or ""
    return role, text_of(content)


def read_log(raw_messages):
    """Joins consecutive messages of one role, and pairs each tool result with its call."""
    log, unanswered, numbers = [], [], itertools.count(1)
    for raw in raw_messages:
        role, text = role_and_text(raw)
        calls = structure_of(text if role == "call" else first_of(raw, "tool_calls", "function_call")) or []
        thought = role == "assistant" and re.fullmatch(r"(?s)\s*<think>(.*?)</think>\s*(.*)", text)
        role, text = ("assistant", "") if role == "call" else (role, thought[2] if thought else text)
        if role == "tool":
            matches = [call for call in unanswered if call["id"] == raw.get("tool_call_id")]
            call = (matches or [call for call in unanswered if call["name"] == raw.get("name")] or unanswered)[0]
            unanswered.remove(call)
            log.append({"role": role, "content": text, "toolCallId": call["id"], "name": call["name"]})
        elif role != "system" and (text.strip() or calls):
            if not log or log[-1]["role"] != role:
                log.append({"role": role, "content": ""})
            message = log[-1]
            message["content"] = paragraphs(message["content"], text)
            for call in calls if isinstance(calls, list) else [calls]:
                body = call.get("function", call)
                arguments = text_of(first_of(body, "arguments", "parameters", "input", "args")) or "{}"
                call_id = call.get("id") or f"call{next(numbers):05}"
                unanswered.append({"id": call_id, "name": body["name"], "arguments": arguments})
                message.setdefault("toolCalls", []).append(unanswered[-1])
            reasoning = first_of(raw, "reasoning_content", "reasoning", "thinking")
            if reasoning := paragraphs(message.get("reasoningText"), reasoning, thought and thought[1].strip()):
                message["reasoningText"] = reasoning
    return log


def read_chat(chat, wants_log):
    """Returns the first run of user messages, the system prompt, and the whole log if it is wanted."""
    if not is_message(chat[0]):  # Some benchmarks list only the user's turns.
        chat = [{"role": "user", "content": chat[:1]}]
    opening, system = [], []
    turns = map(role_and_text, chat)
    for role, text in turns:
        if role in ("user", "system"):
            (opening if role == "user" else system).append(text)
        elif opening:
            break
    if wants_log:
        system += [text for role, text in turns if role == "system"]
    return opening, paragraphs(*system), read_log(chat) if wants_log else None


def prompt_of(cells, hint, reading):
    """Returns the text that a row's id is made from, the values to restore, and what tells rows with one id apart."""
    options, is_history = hint.get("reading", {}).get("options", {}), hint.get("use") == "history"
    body, system, log = cells.get("body"), "", None
    chat = structure_of(body)
    if pieces := hint.get("reading", {}).get("template"):
        id_text = text = "".join(piece + text_of(cells.get(f"part{index}")) for index, piece in enumerate(pieces))
    elif isinstance(chat, list) and chat and (chat is body or all(map(is_message, chat))):
        opening, system, log = read_chat(chat, is_history)
        text = paragraphs(*opening)
        is_hashed_whole = isinstance(body, str) and "messages" not in map(str.lower, reading["columns"]["body"])
        id_text = body if is_hashed_whole else next(iter(opening), "")
    else:
        id_text = text = text_of(body)
    if not re.fullmatch(r"(?i)\s*(<no ?input>)?\s*", context := text_of(cells.get("context"))):
        text = paragraphs(text, context)
    history = text_of(log or [{"role": "user", "content": text}]) if is_history else ""
    tools = text_of(structure_of(cells.get("tools"))).strip()

    def differences():
        own_system = "" if options.get("hasSystemPrompt") else system or paragraphs(text_of(cells.get("system")))
        names = enumerate(options.get("vars", []))
        values = [text_of(cells.get(f"var{index}", text if name == "prompt" else "")) for index, name in names]
        return [text, own_system, history, tools, match_key(cells), *values]

    return id_text if id_text.strip() else text, [history or text, tools], differences


def is_message(value):
    return isinstance(value, dict) and isinstance(first_of(value, *ROLE_KEYS), str)


def persona_of(cells, _hint, _reading):
    """Like `prompt_of`, for a persona."""
    text = labelled(cells["attributes"]) if "attributes" in cells else text_of(cells.get("body"))
    facts = [trimmed(cells.get(name)) for name in FACTS]
    age = re.match(r"(?i)\d+([.,]\d+)?(e\+?\d+)?", facts[0])
    facts[0] = str(int(float(age[0].replace(",", ".")))) if age else ""

    def differences():
        names = ["age", "sex", "occupation", "education", "city", "state", "hobbies", "skills"]
        details = labelled(cells.get("details", {}), 300)
        return [text, *(trimmed(cells.get(name)) for name in names), details, match_key(cells)]

    return text, [text, *facts], differences


def labelled(cells, max_length=sys.maxsize):
    lines = []
    for name, cell in cells.items():
        items = structure_of(cell)
        value = " ".join((", ".join(map(text_of, items)) if isinstance(items, list) else text_of(cell)).split())
        value = re.sub(r"^(\d+)\.0$", r"\1", value)
        if not re.fullmatch(r"(?i)|nan|null|#?n/a", value):
            label = name.replace("_", " ")
            lines.append(f"{label[:1].upper()}{label[1:]}: {value[:max_length]}{'…' * (len(value) > max_length)}")
    return "\n".join(lines)


def trimmed(cell):
    return text_of(cell).strip(" \t\n\r\xa0")


def match_key(cells):
    values = [trimmed(cell) for purpose, cell in cells.items() if purpose.startswith("match")]
    return unicodedata.normalize("NFC", "\x1f".join(values)).lower()


def encoded(*values):
    return "\x1f".join(values).encode(errors="replace")


def load(name, given, hint, wanted):
    """Maps each id in `wanted` to the text that it is made from and the values to restore, and checks them."""
    found, seen, convert = {}, set(), prompt_of if name == "prompts" else persona_of
    for path, reading in source_files(name, given, hint):
        try:
            for cells in read_rows(path, reading):
                id_text, values, differences = convert(cells, hint, reading)
                if not id_text.strip():
                    continue
                key = trimmed(cells.get("id")) or hashlib.sha256(encoded(id_text)).hexdigest()
                if key in seen:
                    key = hashlib.sha256(encoded(key, *differences())).hexdigest()
                seen.add(key)
                if key in wanted:
                    found[key] = (id_text, *values)
        except (ValueError, LookupError, TypeError, AttributeError, OSError, EOFError, csv.Error, BadZipFile) as error:
            raise InputError(f"Cannot read {path}: {error}. Check that it is whole, or {USE_COLLOQUY}.") from error

    fix = f"Give --{name} the source that the release was made from. If this is that source, {USE_COLLOQUY}."
    if missing := sorted(wanted - found.keys()):
        examples = ", ".join(map(repr, missing[:3]))
        raise InputError(f"The {name} lack {len(missing):,} of the ids, such as {examples}. {fix}")
    if hint.get("checksum", {}).get("ids") == len(found):
        checksum = 0
        for key, (_, *values) in found.items():
            checksum ^= int(hashlib.md5(encoded(key, *values), usedforsecurity=False).hexdigest()[:15], 16)
        if str(checksum) != hint["checksum"]["value"]:
            raise InputError(f"The {name} have the release's ids, but not the text that it was made from. {fix}")
    elif "checksum" in hint:
        note(f"The text of the {name} was not checked, because this is only a part of the release.")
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
    """Returns the schema that the files share, and their record of the sources if they have one."""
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
        schema = pa.schema([field.with_nullable(True) for field in file.schema_arrow])
        kinds.append((schema, (file.metadata.metadata or {}).get(b"colloquy")))
    if any(kind != kinds[0] for kind in kinds):
        raise InputError("The files are not of one release. Enrich each release on its own.")
    schema, written = kinds[0]
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        hints = written and json.loads(written)
        # A release may come from anyone, so it can name the Hub but never a local file.
        sources = [hints[name].get("source", "hf://") for name in ("prompts", "personas")] if hints else []
        if not hints or (hints["format"] <= FORMAT and all(source.startswith("hf://") for source in sources)):
            return schema, hints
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


def ids_of(batch, column):
    return batch[column].cast(pa.string()).fill_null("").to_pylist()


def source_id(prompt_id, hints):
    return re.sub(r"-r\d+$", "", prompt_id) if hints["prompts"]["repeat"] > 1 else prompt_id


def published_message(message):
    calls = [{"id": call.pop("id"), "type": "function", "function": call} for call in message.get("toolCalls", [])]
    renamed = {"tool_call_id": message.get("toolCallId"), "reasoning_content": message.get("reasoningText")}
    return {**message, **renamed, "tool_calls": calls or None}


def offered_tools(cell):
    """Brings a row's tools into OpenAI's form, in which the assistant was offered them."""
    tools = json.loads(cell or "[]")
    definitions = []
    for tool in tools if isinstance(tools, list) else tools.get("tools", [tools]):
        tool = tool.get("function") or tool
        tool = {**tool, "parameters": first_of(tool, "parameters", "input_schema", "inputSchema")}
        kept = {key: tool[key] for key in ("name", "description", "parameters", "strict") if tool.get(key) is not None}
        definitions.append({"type": "function", "function": kept})
    return text_of(definitions) if definitions else None


def restore_prompts(columns, batch, hints, prompts, format_1_ids):
    hint, texts, tools = hints["prompts"], [], []
    for key in ids_of(batch, "prompt_id"):
        id_text, text, tools_cell = prompts[source_id(key, hints)]
        # Format 1 sent the model only the text that an id is made from.
        texts.append(id_text if hints["format"] == 1 or key in format_1_ids else text)
        tools.append(tools_cell)
    if "toolsColumn" in hint.get("reading", {}).get("options", {}):
        columns["tools"] = [offered_tools(cell) for cell in tools]
    if hint.get("use") == "brief":
        columns["brief"] = texts
        return
    columns["messages"] = batch["messages"].to_pylist()
    for messages, text in zip(columns["messages"], texts):
        if hint.get("use") == "history":
            log = json.loads(text)
            messages[: len(log)] = map(published_message, log)
        elif messages and messages[0]["content"] is None:
            messages[0]["content"] = text


def enrich(args):
    files = [file for path in args.inputs for file in release_tables(path)]
    refuse_output(args.out, [*files, args.prompts, args.personas])
    schema, hints = inspect_tables(files)
    if not hints and not (args.prompts and args.personas):
        note(f"{files[0]} does not name its sources. Assuming UltraChat and Nemotron-Personas-USA.")
    hints = hints or DEFAULT_HINTS
    prompt_ids, persona_ids = set(), set()
    for batch in batches(files, ["prompt_id", "persona_uuid"]):
        prompt_ids.update(source_id(key, hints) for key in ids_of(batch, "prompt_id"))
        persona_ids.update(ids_of(batch, "persona_uuid"))
    prompts = load("prompts", args.prompts, hints["prompts"], prompt_ids) if hints["redacted"] else None
    personas = load("personas", args.personas, hints["personas"], persona_ids)
    format_1_ids = set(hints["prompts"].get("format1Ids", []))

    persona_columns = ["persona", *(f"persona_{fact}" for fact in FACTS)]
    added = ["brief"] * (hints["redacted"] and hints["prompts"].get("use") == "brief") + persona_columns
    schema = pa.schema([*schema, *((name, pa.int32() if name == "persona_age" else pa.string()) for name in added)])
    args.out.parent.mkdir(parents=True, exist_ok=True)
    draft = args.out.with_name(f"{args.out.name}.{os.getpid()}.tmp")
    rows = 0
    try:
        with pq.ParquetWriter(draft, schema) as writer:
            for batch in batches(files):
                columns = dict(zip(batch.schema.names, batch.columns))
                if hints["redacted"]:
                    restore_prompts(columns, batch, hints, prompts, format_1_ids)
                people = [personas[key][1:] for key in ids_of(batch, "persona_uuid")]
                for name, values in zip(persona_columns, zip(*people)):
                    columns[name] = [
                        (int(each) if name == "persona_age" else each) if each else None for each in values
                    ]
                writer.write_table(pa.table(columns, schema))
                rows += batch.num_rows
        draft.replace(args.out)
    finally:
        draft.unlink(missing_ok=True)
    print(f"Wrote {rows:,} conversation{'' if rows == 1 else 's'} to {args.out}")
    note("It holds the sources' text, under their own licences. Use it locally; do not redistribute it.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    about_inputs = "the release's Parquet file or files, or its folder"
    parser.add_argument("--in", dest="inputs", type=Path, nargs="+", required=True, metavar="PATH", help=about_inputs)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the Parquet file to write")
    for name in ("prompts", "personas"):
        parser.add_argument(f"--{name}", metavar="SOURCE", help="a file, glob, folder or hf://datasets/ path")
    csv.field_size_limit(1 << 26)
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
