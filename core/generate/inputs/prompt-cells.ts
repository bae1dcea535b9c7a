// Which columns hold prompts in the datasets of this field, and what their cells may be.
import { InputError } from '../../errors.ts';
import { isRecord, structureOf } from './cells.ts';
import { isMessage } from './chat-messages.ts';
import { columnKey, isOneOf } from './columns.ts';

export const CHAT_COLUMNS = ['messages', 'conversations', 'conversation'];
/** Best first. */
export const PROMPT_COLUMNS = ['prompt', ...CHAT_COLUMNS, 'instruction', 'question', 'turns'];
export const SYSTEM_COLUMNS = ['system', 'system_prompt', 'system_message'];

/** Text that starts like a list of objects, in JSON's or Python's notation. The pattern also works in DuckDB. */
export const LIST_OF_OBJECTS = /^\s*\[\s*\{/;

/** The columns that complete the text of `column`: Alpaca's `input`, and the `context` of Dolly and SQuAD. */
export function contextColumns(column: string | undefined): string[] {
  return isOneOf(column, ['instruction', 'question']) ? ['input', 'context'] : [];
}

/** What Alpaca and its descendants write for an empty `input`. The pattern also works in DuckDB. */
export const NO_INPUT = /^\s*(<no ?input>)?\s*$/i;

/**
 * Returns a function that gives the list in a cell of `column`, or undefined if the cell is plain text or empty.
 * `isGuess` says that the column was chosen by its name alone, although "conversation" may as well hold an id.
 */
export function listReader(column: string, isGuess = true): (cell: unknown) => unknown[] | undefined {
  const expectsList = isOneOf(column, [...CHAT_COLUMNS, 'turns']);
  const mustBeList = columnKey(column) === 'messages';
  return (cell) => {
    const isText = typeof cell === 'string';
    const isPlainValue = typeof cell === 'number' || (isText && /^\s*[^\s[{]/.test(cell));
    if (isGuess && expectsList && !mustBeList && isPlainValue) {
      throw new InputError('is not a list of messages. Rename that column, or name the right one in prompts.column');
    }
    if (isText ? !expectsList && !LIST_OF_OBJECTS.test(cell) : typeof cell !== 'object') return undefined;
    const value = structureOf(cell);
    // A prompt may well be some other JSON, which must stay as it was written.
    if (Array.isArray(value)) return !isText || expectsList || value.every(isMessage) ? value : undefined;
    if (isText && expectsList && (LIST_OF_OBJECTS.test(cell) || (mustBeList && cell.trim()))) {
      throw new InputError("is not a whole list of messages in JSON's or Python's notation. Correct it");
    }
    if (isText || !isRecord(value)) return undefined;
    if (isMessage(value)) return [value];
    throw new InputError('is neither text nor a list of messages. Correct it, or name another column');
  };
}

/** The tool definitions in a cell as JSON text, or null if it has none. */
export function toolsJson(cell: unknown): string | null {
  const value = structureOf(cell);
  if (value === undefined || value === null || Number.isNaN(value)) return null;
  if (typeof value === 'object') return JSON.stringify(value);
  if (typeof value === 'string' && !value.trim()) return null;
  throw new InputError('is not a JSON list of tool definitions. Correct it, or leave it empty');
}
