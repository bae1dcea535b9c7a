import { hash } from 'node:crypto';
import { franc } from 'franc-min';
import type { ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { featuresOf } from './turn-features.ts';

/** A user's message that answers the assistant. A conversation's opening is never one. */
export interface FollowUp {
  /** Turns with the same value are never split between training and testing. */
  conversation: string;
  /** The conversation's language and the turn's place in it, such as `eng/2`. Only turns that share it are alike. */
  stratum: string;
  features: number[];
}

interface Transcript {
  conversation: string;
  messages: { role: string; content: string }[];
  /** How many of the first messages came from the source, and so say nothing about the simulated user. */
  skipped: number;
}

const MAX_CONVERSATIONS = 4000;
const MAX_TURNS = 4000;
/** Human sources have few turns later than this to compare with. */
const MAX_POSITION = 8;
const MAX_TURN_CHARACTERS = 2000;
const LANGUAGE_SAMPLE_CHARACTERS = 300;

const spokenIn = (messages: string): string => `
  [{role: m.role, content: left(coalesce(m.content, ''),
     if(m.role = 'user', ${MAX_TURN_CHARACTERS}, ${LANGUAGE_SAMPLE_CHARACTERS}))} FOR m IN ${messages}]`;

/** The persona's follow-ups in a fixed sample of the rows that are not withheld. */
export async function generatedFollowUps({ db, ...tables }: ScreenedDataset): Promise<FollowUp[]> {
  const transcripts = await db.all<Transcript>(`
    SELECT promptId AS conversation, len(sourceMessages)::INTEGER AS skipped,
      ${spokenIn('sourceMessages')} || ${spokenIn('turns')} AS messages
    FROM ${tables.conversations} SEMI JOIN (
      SELECT promptId FROM ${tables.screened} WHERE withheld IS NULL
      ORDER BY md5(promptId) LIMIT ${MAX_CONVERSATIONS}) USING (promptId)
    ORDER BY md5(promptId)`);
  return followUpsIn(transcripts);
}

/**
 * The follow-ups in rows of the combined schema. Some sources store a tree of replies as one row for each branch, so
 * rows with the same opening count as one conversation.
 */
export async function combinedFollowUps(db: Database, rows: Table<unknown>): Promise<FollowUp[]> {
  const transcripts = await db.all<Transcript>(`
    SELECT md5(asked[1]) AS conversation, 0 AS skipped, messages
    FROM (SELECT conversation_id, messages, [m.content FOR m IN messages IF m.role = 'user'] AS asked
      FROM (SELECT conversation_id, ${spokenIn(`if(winner = 'b', messages_b, messages)`)} AS messages FROM ${rows}))
    WHERE len(asked) > 1 ORDER BY conversation, conversation_id LIMIT ${MAX_CONVERSATIONS}`);
  return followUpsIn(transcripts);
}

function followUpsIn(transcripts: Transcript[]): FollowUp[] {
  const followUps: FollowUp[] = [];
  const seen = new Set<string>();
  for (const { conversation, messages, skipped } of transcripts) {
    if (followUps.length >= MAX_TURNS) break;
    const opening = messages.findIndex(({ role }) => role === 'user');
    let language: string | undefined;
    let position = 0;
    let path = conversation;
    for (const [index, { role, content }] of messages.entries()) {
      path = hash('md5', path + content);
      if (role !== 'user' || index === opening || messages[index - 1]?.role === 'user') continue;
      if (++position > MAX_POSITION) break;
      // A turn that several branches of a tree share was written once.
      if (index < skipped || content.trim() === '' || seen.has(path)) continue;
      seen.add(path);
      language ??= languageOf(messages.slice(opening, index));
      followUps.push({ conversation, stratum: `${language}/${position}`, features: featuresOf(content) });
    }
  }
  return followUps;
}

/** A follow-up is often too short to tell its language, so the messages before it are read instead. */
function languageOf(earlier: Transcript['messages']): string {
  const spoken = earlier.filter(({ role, content }) => role !== 'tool' && content !== '').slice(0, 2);
  return franc(spoken.map(({ content }) => content.slice(0, LANGUAGE_SAMPLE_CHARACTERS)).join(' '));
}
