import { basename } from 'node:path';
import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import { eachLine } from '../../storage/text/text-stream.ts';
import { MAX_ROW_BYTES } from './limits.ts';
import { readCsvRows, topRows } from './read-csv.ts';
import type { RowSink } from './row-sink.ts';
import { CODE_FENCE, findHeader } from './table-rows.ts';

const HORIZONTAL_RULE = /^([-=*_#~])\1{2,}$/;
const FOR_SEVERAL_LINES = 'For texts of several lines, use JSON Lines, CSV, or one .md file each';

/** Reads one row per line. A file that starts with a header is a table, which is how spreadsheets save "text". */
export async function readLines(open: () => AsyncIterable<string>, sink: RowSink): Promise<void> {
  const candidates = await topRows(open());
  const header = findHeader(
    candidates.filter(({ row, delimiter }) => delimiter === '\t' && row === candidates[0]?.row),
    sink.shape,
  );
  if (header) return readCsvRows(open(), header, sink);

  let previous = { line: '', number: 0 };
  let hasGaps = false;
  let lineAfterColon: number | undefined;
  let firstAdjacentLine: number | undefined;
  await eachLine(open(), (line, number, isIndented) => {
    if (CODE_FENCE.test(line)) return;
    const isAdjacent = previous.number > 0 && number === previous.number + 1;
    if (HORIZONTAL_RULE.test(line) || (isAdjacent && isIndented && /[:{]$/.test(previous.line))) {
      throw new InputError(
        `line ${number} suggests that its texts span several lines, but each line of a .txt file is one row. ${FOR_SEVERAL_LINES}`,
      );
    }
    if (isAdjacent && previous.line.endsWith(':')) lineAfterColon ??= number;
    if (isAdjacent) firstAdjacentLine ??= number;
    else hasGaps ||= previous.number > 0;
    previous = { line, number };
    sink.addValue(line, number);
  });
  const doubtful = lineAfterColon ?? (hasGaps && firstAdjacentLine);
  if (doubtful) {
    sink.notes.push(
      `is read as one row per line, so lines ${doubtful - 1} and ${doubtful} are two rows, although they look like one text. ${FOR_SEVERAL_LINES}.`,
    );
  }
}

/** Reads a Markdown file as one row, whose `name` is the file's name without its extension. */
export async function readDocument(text: AsyncIterable<string>, label: string, sink: RowSink): Promise<void> {
  let document = '';
  for await (const piece of text) {
    document += piece;
    if (document.length > MAX_ROW_BYTES) {
      throw new InputError(
        `it is over the limit of ${formatBytes(MAX_ROW_BYTES)} for one row. Split it into shorter files`,
      );
    }
  }
  sink.setHeader([sink.shape.textColumn, 'name']);
  sink.addCells([document.trim(), basename(label).replace(/\.\w+(\.gz)?$/i, '')], 1);
}
