import { textList } from '../../storage/tables/sql.ts';
import { hasText, isModelName, isRole, language, message, role, unixTime, utc } from '../schema/mapping.ts';
import type { Source } from '../schema/source.ts';

/** Formats that cannot be mistaken for another. `01/02/2024` can, so it is counted as unreadable. */
const TIME_FORMATS = [
  '%B %d, %Y at %I:%M %p',
  ...['%d.%m.%Y', '%d %b %Y', '%b %d, %Y'].flatMap((day) => [`${day} %H:%M:%S`, `${day} %H:%M`]),
];

const time = (cell: string) => `coalesce(
  ${unixTime(`replace(${cell}, 'ts:', '')`)}, ${utc(cell)}, ${utc(`try_strptime(${cell}, ${textList(TIME_FORMATS)})`)})`;
const earliest = (value: string, where = `${value} <> ''`) => `arg_min(${value}, CASE WHEN ${where} THEN place END)`;

export const sharechat: Source = {
  name: 'sharechat',
  repo: 'tucnguyen/ShareChat',
  revision: 'a57c741e002684939f577594fdae1559832a584d',
  kind: 'conversations',
  rawRows: 1_300_000,
  terms: { licence: 'ShareChat research agreement', commercial: false, redistributable: false, gated: true },
  files: { glob: '{chatgpt,claude,gemini,grok,perplexity}_results_final_language_filtered.csv', count: 5 },
  columns: { url: 'text', message_index: 'text', role: 'text', plain_text: 'text' },
  optionalColumns: {
    detected_language_final: 'text',
    model: 'text',
    message_create_time: 'text',
    create_time: 'text',
    created_at: 'text',
  },
  group: { by: 'url', over: 'file' },
  // Only positions are sorted: sorting the messages themselves would copy their text several times.
  from: `
    WITH grouped AS (
      SELECT _file, coalesce(min(CASE WHEN NOT ${isRole('speaker')} OR place IS NULL THEN _row END), min(_row)) AS _row,
        url, count(*) AS size, count(place) AS numbered,
        list(${message('speaker', 'plain_text')}) AS said, list(place) AS places,
        list(CASE WHEN speaker = 'user' THEN detected_language_final END) AS languages,
        ${earliest('model', `speaker = 'assistant' AND ${isModelName('model')}`)} AS model,
        ${earliest('message_create_time')} AS sent, ${earliest('create_time')} AS begun, ${earliest('created_at')} AS made
      FROM (SELECT *, ${role('trim(role)')} AS speaker, try_cast(message_index AS DOUBLE) AS place FROM raw)
      GROUP BY _file, url),
    sorted AS (
      SELECT *, list_grade_up(places) AS by_index, coalesce(${time('sent')}, ${time('begun')}, ${time('made')}) AS started FROM grouped)
    SELECT *, list_filter(by_index, lambda p, i: i = 1 OR places[p] <> places[by_index[i - 1]]) AS spoken_order FROM sorted`,
  mapping: {
    key: `split_part(_file, '_', 1) || ':' || url`,
    rawRows: 'size',
    dropped: `CASE WHEN NOT ${hasText('url')} THEN 'no conversation address'
      WHEN numbered < size OR len(spoken_order) = size THEN NULL
      WHEN len(list_distinct(list_zip(places, said))) > len(spoken_order) THEN 'different messages at one index' END`,
    malformed: `CASE WHEN numbered < size THEN 'a message_index is not a number' END`,
    messages: 'list_select(said, spoken_order)',
    model: 'model',
    // Looking up a label is slow, so it is done once if all messages agree.
    language: `CASE WHEN list_min(languages) = list_max(languages) THEN ${language('list_min(languages)')}
      ELSE list_mode(list_transform(list_select(languages, spoken_order), lambda label: ${language('label')})) END`,
    created_at: 'started',
    droppedPart: `CASE WHEN started IS NULL AND ${hasText('concat(sent, begun, made)')} THEN 'a time in an unknown format' END`,
  },
  notes:
    "A raw row is one message; a row here is one shared conversation. A message that upstream repeats is kept once, and a conversation with different messages at one index is dropped. Only a message's plain text is kept: Claude's artifacts, which upstream keeps in `version`, are left out, as are reasoning and cited sources. The language is the commonest among the user's messages. Times with no zone are read as UTC.",
};
