import JSON5 from 'json5';
import { InputError } from '../../errors.ts';

/** A list or struct from Parquet or Arrow, as JSON. */
export class NestedCell {
  readonly json: string;

  constructor(json: string) {
    this.json = json;
  }

  /** These formats give every row every key, so a null stands for a key that the row did not have. */
  parse(): unknown {
    return JSON.parse(withoutNaN(this.json), function (this: unknown, _, value: unknown) {
      return value === null && !Array.isArray(this) ? undefined : value;
    });
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A cell as text, or null if it is missing. A list or an object becomes JSON. */
export function textOf(cell: unknown): string | null {
  if (typeof cell === 'string') return cell;
  if (cell === undefined || cell === null || Number.isNaN(cell)) return null;
  if (cell instanceof NestedCell) return cell.json;
  if (typeof cell === 'bigint') return cell.toString();
  if (Number.isInteger(cell) && !Number.isSafeInteger(cell)) {
    throw new InputError('is a number too large to read exactly. Put it in quotes');
  }
  return JSON.stringify(cell, (_, value: unknown) => {
    if (typeof value === 'bigint') return Number(value);
    return typeof value === 'string' ? value.toWellFormed() : value;
  });
}

// A string with no closing quote matches to the end of the text, so that no quote is searched from twice.
const STRING = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?|'[^'\\]*(?:\\[^][^'\\]*)*'?`;
const NOT_A_NUMBER = new RegExp(String.raw`(${STRING})|\bNaN\b|-?\bInfinity\b`, 'g');
const PYTHON_TOKEN = new RegExp(String.raw`(${STRING})(\s+(?=['"]))?|\b(?:None|nan|True|False)\b|\}\s+(?=\{)`, 'g');
const PYTHON_WORDS: Record<string, string> = { None: 'null', nan: 'null', True: 'true', False: 'false' };

/** Python's `json` module writes a missing number as `NaN`, which is not JSON. */
export function withoutNaN(json: string): string {
  return /NaN|Infinity/.test(json) ? json.replace(NOT_A_NUMBER, (_, string?: string) => string ?? 'null') : json;
}

/** Rewrites what Python prints as JSON5. NumPy prints a list with no commas between its items. */
function pythonToJson5(repr: string): string {
  return repr.replace(PYTHON_TOKEN, (token, string?: string, gap?: string) => {
    if (string === undefined) return PYTHON_WORDS[token] ?? '},';
    const unescaped = string.replace(/\\(?:U(000[\da-f]{5})|[^])/g, (escape, code?: string) =>
      code ? String.fromCodePoint(Number.parseInt(code, 16)) : escape,
    );
    return gap ? `${unescaped},` : unescaped;
  });
}

/** Parses JSON, also as people type it or Python prints it. If it is none of these, throws `JSON.parse`'s error. */
export function parseLooseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const attempts = [
      (): unknown => JSON.parse(withoutNaN(text)),
      (): unknown => JSON5.parse(text),
      (): unknown => JSON5.parse(pythonToJson5(text)),
    ];
    for (const attempt of attempts) {
      try {
        return attempt();
      } catch {
        // The first error is the one that describes the user's own text.
      }
    }
    throw error;
  }
}

/** The list or object that a cell holds, natively or as text. Any other cell is returned as it is. */
export function structureOf(cell: unknown): unknown {
  if (cell instanceof NestedCell) return cell.parse();
  if (typeof cell !== 'string' || !/^\s*[[{]/.test(cell)) return cell;
  try {
    return parseLooseJson(cell);
  } catch {
    return cell;
  }
}
