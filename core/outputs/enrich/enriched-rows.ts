import { MESSAGE_TYPE } from '../../generate/ledger/record.ts';
import type { EnrichHints } from '../../generate/release/enrich-hints.ts';
import { publishedMessage, type MessageFields } from '../../generate/release/release-columns.ts';
import { readParquet, text as literal } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Link } from './link-rows.ts';
import type { Sources } from './load-sources.ts';
import type { Slice } from './release-tables.ts';

export interface Restoration {
  hints: EnrichHints;
  messageFields: MessageFields;
  sources: Sources;
  links: Table<Link>;
}

const PERSONA_FACTS = ['age', 'sex', 'occupation', 'city', 'state'];

/** A query of one slice of a release, in its own order, with the source text restored and every other column as it is. */
export function enrichedRows({ file, path, from, to }: Slice, restoration: Restoration): string {
  const { prompts, format1Prompts, offeredTools, personas } = restoration.sources;
  const { text, replaced, added } = promptColumns(restoration);
  const joins = [
    prompts && `JOIN ${prompts} AS prompt_row USING (promptId)`,
    format1Prompts && `LEFT JOIN ${format1Prompts} AS format_1_row USING (promptId)`,
    offeredTools && `LEFT JOIN ${offeredTools} ON cell = prompt_row.tools`,
    `JOIN ${personas} USING (personaId)`,
  ];
  if (offeredTools) replaced.push('restored.offered AS tools');
  return `
    SELECT released.* ${replaced.length > 0 ? `REPLACE (${replaced.join(', ')})` : ''},
      ${[...added, 'restored.persona', ...PERSONA_FACTS.map((fact) => `restored.${fact} AS persona_${fact}`)].join(', ')}
    FROM (FROM ${readParquet(path)} WHERE file_row_number >= ${from} AND file_row_number < ${to}) AS released
    POSITIONAL JOIN (
      SELECT ${text} AS text, ${offeredTools ? 'offered,' : ''} persona, ${PERSONA_FACTS.join(', ')}
      FROM (FROM ${restoration.links} WHERE file = ${file} AND position >= ${from} AND position < ${to})
        ${joins.filter(Boolean).join('\n')}
      ORDER BY position
    ) AS restored`;
}

/** What to take from a prompt's row as `restored.text`, and the release's columns that it then replaces or adds. */
function promptColumns({ hints, messageFields, sources }: Restoration) {
  const columns = { text: 'prompt_row.prompt', replaced: [] as string[], added: [] as string[] };
  if (!sources.prompts) return { ...columns, text: 'NULL' };
  if (hints.prompts.use === 'brief') return { ...columns, added: ['restored.text AS brief'] };
  if (hints.prompts.use === 'history') {
    const log = `[${publishedMessage('m', messageFields)} FOR m IN from_json(history, ${literal(JSON.stringify([MESSAGE_TYPE]))})]`;
    const messages = 'restored.text || released.messages[len(restored.text) + 1:] AS messages';
    return { ...columns, text: log, replaced: [messages] };
  }
  const content = 'CASE WHEN place = 1 THEN coalesce(message.content, restored.text) ELSE message.content END';
  return {
    ...columns,
    text: sources.format1Prompts ? 'if(isFormat1, format_1_row.prompt, prompt_row.prompt)' : columns.text,
    replaced: [
      `list_transform(released.messages, lambda message, place: struct_update(message, content := ${content})) AS messages`,
    ],
  };
}
