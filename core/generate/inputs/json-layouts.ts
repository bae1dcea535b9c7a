// JSON has no one way to hold a table. These functions recognise the usual ways by where the known column names are.
import { InputError } from '../../errors.ts';
import { isRecord } from './cells.ts';
import { isMessage } from './chat-messages.ts';
import { excerpts, isOneOf } from './columns.ts';
import type { JsonLayout } from './reading.ts';
import type { RowSink } from './row-sink.ts';

interface JsonTable {
  layout: JsonLayout;
  rows: unknown[];
  /** Present if each row is a list of cells. */
  header?: unknown[];
  headerRow?: number;
}

type IsColumn = (name: unknown) => boolean;

/** Finds the rows in a whole JSON document, and adds them. `path` has the keys that led to it. */
export function addDocument(document: unknown, sink: RowSink, path: string[] = []): void {
  const { body, otherHeaderNames = [], textColumn } = sink.shape;
  const isColumn: IsColumn = (name) => typeof name === 'string' && isOneOf(name, [...body.names, ...otherHeaderNames]);

  let table = Array.isArray(document) ? tableInList(document, isColumn, textColumn) : undefined;
  if (isRecord(document)) {
    table = tableInObject(document, isColumn);
    const key = table ? undefined : wrapperKey(document, isColumn);
    if (key !== undefined) return addDocument(document[key], sink, [...path, key]);
  }
  const { layout, rows, header, headerRow } = table ?? oneRow(document);
  Object.assign(sink.layout, { jsonLayout: layout }, path.length > 0 && { jsonPath: path }, headerRow && { headerRow });
  if (header) sink.setHeader(header.map(String));
  for (const [index, row] of rows.entries()) {
    if (header) sink.addCells(row as unknown[], index + 1);
    else sink.addValue(row, index + 1);
  }
}

function oneRow(row: unknown): JsonTable {
  return { layout: 'records', rows: [row] };
}

function tableInList(list: unknown[], isColumn: IsColumn, textColumn: string): JsonTable {
  if (isChat(list)) return oneRow(list);
  if (isListOf(list, isHubRow)) return { layout: 'hub', rows: list.map(({ row }) => row) };
  if (!isListOf(list, isCellList)) return { layout: 'records', rows: list };
  const [top = []] = list;
  const isHeader = top.some(isColumn) && !top.some((name) => /^\d+$/.test(String(name)));
  if (isHeader) return { layout: 'values', rows: list.slice(1), header: top, headerRow: 1 };
  return { layout: 'values', rows: list, header: top.length === 1 ? [textColumn] : [...top.keys()] };
}

/** Undefined if the object only wraps its rows. */
function tableInObject(object: Record<string, unknown>, isColumn: IsColumn): JsonTable | undefined {
  const { columns, data } = object;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return { layout: 'split', rows: data, header: columns };
  }
  const keys = Object.keys(object);
  const values = Object.values(object);
  const byColumn = (): JsonTable | undefined =>
    areColumns(values) ? { layout: 'columns', rows: transposed(values), header: keys } : undefined;

  const known = keys.filter(isColumn);
  if (known.some((key) => isOneChat(key, object[key]))) return oneRow(object);
  // A wrapper's other keys may happen to be named like columns, as in {"language": "en", "personas": […]}.
  const wrapsRows = (key: string): boolean =>
    isListOf(object[key], isRecord)
      ? isColumn(key) || object[key].some((row) => Object.keys(row).some(isColumn))
      : Array.isArray(object[key]) &&
        !isColumn(key) &&
        isColumn(key.replace(/s$/, '')) &&
        !known.includes(key.slice(0, -1));
  if (keys.some(wrapsRows)) return undefined;
  if (known.length > 0)
    return byColumn() ?? (known.some((key) => Array.isArray(object[key])) ? undefined : oneRow(object));

  const isNumbered = keys.length > 0 && keys.every((key) => /^\d+$/.test(key));
  const isRow = (value: unknown): boolean => isChat(value) || (isRecord(value) && Object.keys(value).some(isColumn));
  if (isNumbered || (keys.length > 1 && values.every(isRow))) return { layout: 'index', rows: values };
  // No column is known, so this is read only for the error message, which lists the columns.
  const holdsObjects = (value: unknown): boolean => Object.values(value ?? {}).some((cell) => typeof cell === 'object');
  return values.some(holdsObjects) || (keys.length === 1 && Array.isArray(values[0])) ? undefined : byColumn();
}

/** The key under which an object keeps its rows, as in `{"version": 1, "data": […]}`. */
function wrapperKey(object: Record<string, unknown>, isColumn: IsColumn): string | undefined {
  const isRow = (row: unknown): boolean =>
    isHubRow(row) || isChat(row) || (isRecord(row) && Object.keys(row).some(isColumn));
  const hasRows = (value: unknown): boolean =>
    Array.isArray(value) ? value.some(isRow) : isRecord(value) && (isRow(value) || Object.values(value).some(hasRows));
  const keys = Object.keys(object);
  const withRows = keys.filter((key) => hasRows(object[key]));
  const lists = keys.filter((key) => Array.isArray(object[key]));
  // A lone list of texts counts only if its key says so: the "tags" of a single row are not prompts.
  const isPlural = (key: string): boolean => isColumn(key.replace(/s$/, '')) || isColumn(key);
  const likely = lists.filter(
    (key) => keys.length === 1 || isPlural(key) || isUsualKey(key) || isListOf(object[key], isRecord),
  );
  const candidates = withRows.length > 0 ? withRows : likely;
  const chosen = candidates.length === 1 ? candidates[0] : candidates.find(isUsualKey);
  if (chosen !== undefined || withRows.length === 0) return chosen;
  throw new InputError(`it holds several lists of rows, under ${excerpts(withRows)}. Save each to its own file`);
}

function isUsualKey(key: string): boolean {
  return key === 'rows' || key === 'data' || key === 'train';
}

function isListOf<T>(list: unknown, isItem: (item: unknown) => item is T): list is T[] {
  return Array.isArray(list) && list.length > 0 && list.every(isItem);
}

function isChat(value: unknown): boolean {
  return isListOf(value, isMessage);
}

/** Whether a list is one row's messages or turns, and not a column with a value for each row. */
function isOneChat(key: string, value: unknown): boolean {
  return Array.isArray(value) && (value.some(isMessage) || (key === 'turns' && !value.some(Array.isArray)));
}

function isHubRow(value: unknown): value is { row: unknown } {
  return isRecord(value) && isRecord(value.row);
}

function isCellList(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.length > 0 && !value.some(isMessage);
}

/** Whether each value is a list, or an object by row index, and all have one length. */
function areColumns(values: unknown[]): values is object[] {
  const sizes = values.map((value) => (typeof value === 'object' && value !== null ? Object.keys(value).length : -1));
  return sizes.every((size) => size > 0 && size === sizes[0]) && !values.some(isMessage);
}

function transposed(columns: object[]): unknown[][] {
  return Object.keys(columns[0] ?? {}).map((index) => columns.map((column): unknown => Reflect.get(column, index)));
}
