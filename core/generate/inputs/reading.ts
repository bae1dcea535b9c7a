// The decisions that were made while a source was read. A release records them, so that `enrich.py` can read the same
// files again without detecting anything. They are published, so they never hold a path or a file's name.

export type FileFormat = 'parquet' | 'arrow' | 'jsonl' | 'json' | 'csv' | 'xlsx' | 'lines' | 'markdown';

/**
 * Where the rows of a JSON document are. The last four are pandas' names.
 * - `records`: a list of rows, or one row after another.
 * - `hub`: a list of `{"row": …}`.
 * - `columns`: `{column: {index: value}}`, or `{column: [value]}`.
 * - `index`: `{index: row}`.
 * - `split`: `{"columns": [name], "data": [[value]]}`.
 * - `values`: `[[value]]`. The columns are named by the list at `headerRow`, or else "0", "1" and so on.
 */
export type JsonLayout = 'records' | 'hub' | 'columns' | 'index' | 'split' | 'values';

/** How a file's bytes become rows. */
export interface FileLayout {
  format: FileFormat;
  gzipped?: true;
  /** For text formats. A byte-order mark is dropped, and every line break is read as `\n`. */
  encoding?: string;
  /** For `csv`. It is empty for a table of one column. The cells of `csv` and `xlsx` are trimmed. */
  separator?: string;
  /** The row that names the columns, counted from 1. */
  headerRow?: number;
  /** For `xlsx`: the position of the sheet, counted from 0. */
  sheet?: number;
  jsonLayout?: JsonLayout;
  /** For `json`: the keys that lead from the top of the document to its rows. */
  jsonPath?: string[];
}

export interface FileReading extends FileLayout {
  /** How many files in a row were read in this way. Files are in the order of the source's record. */
  count: number;
  /**
   * The real names of the columns that were used for each purpose. A list has several names only if the rows of a JSON
   * file differ, and then a row uses the one that it has. A row that is bare text or a bare list of messages is its own
   * `body`. A Markdown file has the columns `prompt` (or `persona`) and `name`.
   *
   * Prompts: `body`, `context`, `id`, `system`, `tools`, and the numbered `part0`, `var0` and `match0`.
   * Personas: `body`, `id`, `age`, `sex`, `occupation`, `education`, `city`, `state`, `hobbies`, `skills`, `match0`,
   * `details` and `attributes`. Each of the last two makes a line `Label: value` of every column that it names. If there
   * are `attributes`, those lines are the persona's text.
   */
  columns: Record<string, string[]>;
}

/**
 * A prompt's text is its `body` cell. If that holds messages, it is the first run of user messages, joined by a blank
 * line. A `context` that is not blank follows after a blank line. With `template`, the text is those pieces with the
 * cells of `part0`, `part1`… between them.
 *
 * A persona's text is its `body` cell. A list of texts is joined by spaces, and an object becomes `key: value` lines.
 *
 * A row's id is its trimmed `id` cell. With no such column, it is the SHA-256 of the template's text, or of the `body`
 * cell alone. If that cell is a list, or its column is named `messages`, the first user message stands for it.
 *
 * A later row with the same id is dropped if it would send the same request. Otherwise its id is the SHA-256 of these
 * values joined by U+001F, with nothing for one that is absent: the shared id, and then
 * - for a prompt: `prompt`, `system`, `history`, `tools` and `matchKey` of `PromptRow`, and each of its `vars`;
 * - for a persona: the `body` cell, the trimmed cells from `age` to `skills` in the order above, `details` and `matchKey`.
 */
export interface Reading {
  files: FileReading[];
  /** The literal pieces of `prompts.template`. */
  template?: string[];
  /** For prompts: what `loadPrompts` needs, beside the job's `prompts` section, to give the same ids again. */
  options?: PromptColumnOptions;
}

/** The parts of a job outside its `prompts` section that decide which columns are read. */
export interface PromptColumnOptions {
  /** The job's `extraColumns`. They do not affect ids, so a `Reading` leaves them out. */
  extras?: string[];
  /** The job's `templateColumns`. */
  vars?: string[];
  /** `personas.match`. */
  match?: string[];
  /** `tools.column`. */
  toolsColumn?: string;
  /** Whether the job sets the assistant's system prompt, which replaces a row's own. */
  hasSystemPrompt?: boolean;
}
