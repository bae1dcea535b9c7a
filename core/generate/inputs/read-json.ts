import { pipeline } from 'node:stream/promises';
import Assembler from 'stream-json/assembler.js';
import jsonParser, { type Token } from 'stream-json/parser.js';
import { InputError, messageOf } from '../../errors.ts';
import { eachLine, MAX_ROW_LENGTH } from '../../storage/text/text-stream.ts';
import { isRecord, parseLooseJson, withoutNaN } from './cells.ts';
import { isMessage } from './chat-messages.ts';
import { addDocument } from './json-layouts.ts';
import type { RowSink } from './row-sink.ts';
import { CODE_FENCE } from './table-rows.ts';

/** The first line of a list or an object that goes on over several lines. */
const OPENS_DOCUMENT = /^(\[|\{|\[\s*\{(.*,)?)$/;

/** Reads one row per line. A file that turns out to be one JSON document is read as that. */
export async function readJsonLines(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  let isFirst = true;
  try {
    await eachLine(open(), (line, number) => {
      if (line.startsWith('//') || CODE_FENCE.test(line)) return;
      const value = isFirst && OPENS_DOCUMENT.test(line) ? undefined : parseLine(line, number);
      if (isFirst && (value === undefined || isListOfRows(value))) throw new NotJsonLines();
      isFirst = false;
      sink.addValue(value, number);
    });
  } catch (error) {
    if (!(error instanceof NotJsonLines)) throw error;
    sink.layout.format = 'json';
    await readJson(open, sink);
  }
}

class NotJsonLines extends Error {}

function parseLine(line: string, number: number): unknown {
  try {
    return parseLooseJson(line);
  } catch (error) {
    throw new InputError(
      `line ${number} is not JSON (${messageOf(error)}). Correct it, or end the name in .json if rows span lines`,
    );
  }
}

function isListOfRows(value: unknown): boolean {
  return Array.isArray(value) && value.some(isRecord) && !value.some(isMessage);
}

/** Reads one JSON document, or one row after another, which is what `datasets` writes to a `.json` file. */
export async function readJson(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  let whole = '';
  for await (const piece of open()) {
    whole += piece;
    if (whole.length > MAX_ROW_LENGTH) return streamJson(open(), sink);
  }
  // A file that was copied from a chat or a web page may still have its code fence.
  whole = /^\s*```\w*\n(.*)\n```\s*$/s.exec(whole)?.[1] ?? whole;
  let document: unknown;
  try {
    document = parseLooseJson(whole);
  } catch {
    // The streaming parser reads a series of values, and knows at which row a broken file goes wrong.
    return streamJson([withoutNaN(whole)], sink);
  }
  addDocument(document, sink);
}

/** Holds one row in memory at a time, if the rows are a series, a list, or a list under "rows" or "data". */
async function streamJson(text: AsyncIterable<string> | string[], sink: RowSink): Promise<void> {
  const parser = jsonParser.asStream({ jsonStreaming: true, streamValues: false });
  const assembler = new Assembler();
  let row = 0;
  let rows: unknown[] | undefined;
  // The first value waits here until it is known whether it is a whole document or the first row of a series.
  const first: unknown[] = [];
  sink.layout.jsonLayout = 'records';

  const startsRows = (): boolean => {
    const { depth, key, current } = assembler;
    if (depth === 0) return true;
    const isWrapper = depth === 1 && row === 0 && isRecord(current) && !('columns' in current);
    return isWrapper && (key === 'rows' || key === 'data') && !sink.shape.body.names.includes(key);
  };
  const take = (token: Token): void => {
    const opensRows = token.name === 'startArray' && startsRows();
    if (opensRows && assembler.depth === 1) sink.layout.jsonPath = [String(assembler.key)];
    assembler.consume(token);
    if (opensRows) rows = assembler.current as unknown[];
    else if (rows?.length) {
      const value = rows.pop();
      const isHubRow = sink.layout.jsonPath?.[0] === 'rows' && isRecord(value) && isRecord(value.row);
      if (isHubRow) sink.layout.jsonLayout = 'hub';
      sink.addValue(isHubRow ? value.row : value, ++row);
    } else if (assembler.depth === 0) {
      if (rows) rows = undefined;
      else if (++row === 1) first.push(assembler.current);
      else {
        sink.addValue(first.pop() ?? null, 1);
        sink.addValue(assembler.current, row);
      }
    }
  };
  parser.on('data', (token: Token) => {
    try {
      take(token);
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  await pipeline(text, parser).catch((error: unknown) => {
    if (!messageOf(error).startsWith('Parser ')) throw error;
    throw new InputError(`it is not valid JSON at row ${row + 1} (${messageOf(error)}). Correct it`);
  });
  for (const document of first) addDocument(document, sink);
}
