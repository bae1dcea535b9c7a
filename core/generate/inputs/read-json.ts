import { pipeline } from 'node:stream/promises';
import Assembler from 'stream-json/assembler.js';
import jsonParser, { type Token } from 'stream-json/parser.js';
import { InputError, messageOf } from '../../errors.ts';
import { eachLine } from '../../storage/text/text-stream.ts';
import type { RowSink } from './row-sink.ts';

export function readJsonLines(text: AsyncIterable<string>, sink: RowSink): Promise<void> {
  return eachLine(text, (line, number) => {
    let value: unknown;
    try {
      value = JSON.parse(line);
    } catch (error) {
      throw new InputError(
        `line ${number} is not JSON (${messageOf(error)}). Correct it, or end the name in .json if rows span lines`,
      );
    }
    sink.addValue(value, number);
  });
}

/** An array of rows, the `{"rows": [{"row": …}]}` of the Hub's API, or one object after another, as `datasets` writes. */
export async function readJson(text: AsyncIterable<string>, sink: RowSink): Promise<void> {
  const parser = jsonParser.asStream({ jsonStreaming: true, streamValues: false });
  const assembler = new Assembler();
  let row = 0;
  // The list that holds the rows is emptied as it fills, so only one row is ever in memory.
  let rows: unknown[] | undefined;
  parser.on('data', (token: Token) => {
    const { depth, key } = assembler;
    assembler.consume(token);
    try {
      if (token.name === 'startArray' && (depth === 0 || (depth === 1 && key === 'rows'))) {
        rows = assembler.current as unknown[];
      } else if (rows?.length) {
        const value = rows.pop();
        const isWrapped = assembler.depth === 2 && typeof value === 'object' && value !== null && 'row' in value;
        sink.addValue(isWrapped ? value.row : value, ++row);
      } else if (assembler.depth === 0) {
        if (!rows) sink.addValue(assembler.current, ++row);
        rows = undefined;
      }
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  await pipeline(text, parser).catch((error: unknown) => {
    if (!messageOf(error).startsWith('Parser ')) throw error;
    throw new InputError(`it is not valid JSON at row ${row + 1} (${messageOf(error)}). Correct it`);
  });
}
