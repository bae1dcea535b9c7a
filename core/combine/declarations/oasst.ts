import { HUMAN, language, message, role, score, utc } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';
import { treePaths } from '../schema/tree-paths.ts';

// Parquet holds labels as parallel lists, and the JSON export as an object.
const label = (name: string) => `coalesce(reply.labels ->> '$.${name}.value',
  (reply.labels ->> '$.value[*]')[list_position(reply.labels ->> '$.name[*]', '${name}')])`;

export const oasst1: Source = {
  name: 'oasst1',
  repo: 'OpenAssistant/oasst1',
  kind: 'trees',
  rawRows: 88_838,
  terms: { licence: 'Apache-2.0', commercial: true, redistributable: true },
  files: { glob: 'data/{train,validation}-*.parquet', count: 2 },
  otherFiles: { glob: '*_ready.messages.jsonl.gz', count: 1 },
  columns: { message_id: 'text', parent_id: 'text', message_tree_id: 'text', role: 'text', text: 'text' },
  optionalColumns: {
    lang: 'text',
    created_date: 'time',
    deleted: 'flag',
    review_result: 'flag',
    model_name: 'text',
    labels: 'json',
  },
  group: { by: 'message_tree_id', over: 'split' },
  from: `
    SELECT *, path[1] AS root, list_filter(path, lambda n: n.message.role = 'assistant')[-1] AS reply
    FROM (${treePaths(`
      SELECT _file, _row, message_id AS id, parent_id AS parent,
        CASE WHEN deleted THEN 'deleted' WHEN NOT review_result THEN 'rejected in review' END AS removed,
        {message: ${message(role('role'), '"text"')}, lang: lang, created: created_date, model: model_name, labels: labels} AS node
      FROM raw`)})`,
  mapping: {
    key: 'id',
    dropped: 'dropped',
    merged: 'NOT is_leaf',
    malformed: `CASE WHEN id IS NULL THEN 'message_id is missing' END`,
    messages: 'list_transform(path, lambda n: n.message)',
    model: `split_part(reply.model, ',', 1)`,
    language: language('root.lang'),
    created_at: utc('root.created'),
    judge_type: `CASE WHEN coalesce(${['quality', 'helpfulness', 'toxicity'].map(label).join(', ')}) IS NOT NULL THEN ${HUMAN} END`,
    score_helpfulness: score(label('helpfulness'), 0, 1),
    score_safety: `1 - ${score(label('toxicity'), 0, 1)}`,
    score_overall: score(label('quality'), 0, 1),
  },
  notes:
    'A raw row is one message; a row here is one path from the root of a tree to a leaf, and may end with the user. Ranks among replies are lost. Safety is 1 minus the toxicity label.',
};

export const oasst2: Source = {
  ...oasst1,
  name: 'oasst2',
  repo: 'OpenAssistant/oasst2',
  rawRows: 135_174,
  terms: { ...oasst1.terms, contains: ['oasst1'] },
  notes: `${oasst1.notes} It repeats much of \`oasst1\`.`,
};
