import { InputError } from '../../errors.ts';
import type { InputContext } from '../../generate/inputs/input-context.ts';
import { keyRows, numberRows } from '../../generate/inputs/keyed-rows.ts';
import { loadPersonas } from '../../generate/inputs/personas.ts';
import type { Persona } from '../../generate/inputs/profile.ts';
import { promptShape, type PromptOptions } from '../../generate/inputs/prompt-shape.ts';
import { loadPrompts, type PromptRow } from '../../generate/inputs/prompts.ts';
import { readSourceRows } from '../../generate/inputs/source-rows.ts';
import type { EnrichHints, SourceName } from '../../generate/release/enrich-hints.ts';
import { rowDefinitions } from '../../generate/tools/definitions.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';

type PromptText = Pick<PromptRow, 'ordinal' | 'promptId' | 'prompt'>;

export interface Sources {
  /** Absent if the release is not redacted. For a release of format 1, it has only the columns of `PromptText`. */
  prompts?: Table<PromptText>;
  /** The prompts as format 1 read them, if a later release has rows that need those. */
  format1Prompts?: Table<PromptText>;
  /** Each distinct cell of `tools.column`, with the definitions that the assistant was offered for it. */
  offeredTools?: Table<{ cell: string; offered: string | null }>;
  personas: Table<Persona>;
}

export interface SourceOptions extends Partial<Record<SourceName, string>> {
  context: InputContext;
  onWarning?: (message: string) => void;
}

/** Reads the sources of a release in the way that its job did. */
export async function loadSources(db: Database, hints: EnrichHints, options: SourceOptions): Promise<Sources> {
  const { context } = options;
  const specOf = (name: SourceName): string => {
    const spec = options[name] ?? hints[name].source;
    if (spec) return spec;
    throw new InputError(`This release was made from local files of ${name}. Name them with --${name}.`);
  };
  const checked = <Row>(name: SourceName, loaded: { table: Table<Row>; source: SourceRecord }): Table<Row> => {
    const given = new Set(loaded.source.files.map((file) => file.sha256));
    if (hints[name].sha256?.some((sum) => !given.has(sum))) {
      options.onWarning?.(`These ${name} are not the very files that the release was made from.`);
    }
    return loaded.table;
  };
  // Both are resolved first, so that a missing option is reported before a long download.
  const promptOptions = hints.redacted ? { ...hints.prompts, source: specOf('prompts') } : undefined;
  const personaOptions = { match: [], ...hints.personas, minAge: 0, source: specOf('personas') };

  const found: Omit<Sources, 'personas'> = {};
  if (promptOptions && hints.format === 1) {
    found.prompts = checked('prompts', await loadFormat1Prompts(db, promptOptions, context));
  } else if (promptOptions) {
    const columns = promptOptions.reading?.options ?? {};
    const prompts = checked('prompts', await loadPrompts(db, promptOptions, columns, context));
    found.prompts = prompts;
    if (columns.toolsColumn) found.offeredTools = await offeredTools(db, prompts);
    if (promptOptions.format1Ids?.length) {
      found.format1Prompts = (await loadFormat1Prompts(db, promptOptions, context)).table;
    }
  }
  const personas = await loadPersonas(db, personaOptions, context, { withLists: false });
  return { ...found, personas: checked('personas', personas) };
}

/** Format 1 sent the model only the text that a row's id is made from: no Alpaca `input`, and no second user message. */
async function loadFormat1Prompts(db: Database, options: PromptOptions, context: InputContext) {
  const rows = await readSourceRows(db, { name: 'prompts', spec: options.source }, promptShape(options, {}), context);
  const text = 'coalesce(idText, body)';
  const { id } = await keyRows(db, rows, { noun: 'prompt', text, idText: text, request: [], sent: [text] });
  const { table } = await numberRows<PromptText>(db, rows, 'format_1_prompts', `${id} AS promptId, ${text} AS prompt`);
  return { table, source: rows.record };
}

async function offeredTools(db: Database, prompts: Table<PromptRow>): Promise<Sources['offeredTools']> {
  const table: Sources['offeredTools'] = await db.createTable(
    'offered_tools',
    'SELECT NULL::VARCHAR AS cell, NULL::VARCHAR AS offered WHERE false',
  );
  const appender = await db.connection.createAppender(table.name);
  try {
    const cells = `SELECT DISTINCT tools FROM ${prompts} WHERE tools IS NOT NULL`;
    for await (const rows of db.chunks<{ tools: string }>(cells)) {
      for (const { tools } of rows) {
        const definitions = validDefinitions(tools);
        if (definitions.length === 0) continue;
        appender.appendVarchar(tools);
        appender.appendVarchar(JSON.stringify(definitions));
        appender.endRow();
      }
    }
  } finally {
    appender.closeSync();
  }
  return table;
}

/** The job checked only the rows that it planned, so a row past its `limit` may hold anything. */
function validDefinitions(cell: string): unknown[] {
  try {
    return rowDefinitions(cell, '');
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}
