import { FORMAT } from '../../storage/folder/durable-file.ts';
import { parseHubSpec } from '../../storage/hub/hub-source.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Job } from '../job/schema.ts';

/** The key of a release's Parquet metadata that holds `EnrichHints`, as JSON. */
export const HINTS_KEY = 'colloquy';

export interface SourceHint {
  /** An `hf://` path at a commit. Absent for the user's own files, whose names are never published. */
  source?: string;
  /** Checksums of the user's own files, to tell them from others that reuse their ids. */
  sha256?: string[];
}

/** What `colloquy enrich` and `enrich.py` need to find a release's sources and read them as the job did. */
export interface EnrichHints {
  format: number;
  /** False if the rows already hold their prompts. */
  redacted: boolean;
  prompts: SourceHint & { column?: string; idColumn?: string; repeat: number };
  personas: SourceHint;
}

export function enrichHints(job: Pick<Job, 'prompts' | 'personas' | 'release'>, sources: SourceRecord[]): EnrichHints {
  const hint = (name: 'prompts' | 'personas'): SourceHint => {
    const record = sources.find((source) => source.name === name);
    if (!record?.repo) return { sha256: record?.files.flatMap((file) => file.sha256 ?? []) };
    return { source: `hf://datasets/${record.repo}@${record.revision}/${parseHubSpec(job[name].source).pattern}` };
  };
  const { column, idColumn, repeat } = job.prompts;
  return {
    format: FORMAT,
    redacted: job.release.redact,
    prompts: { ...hint('prompts'), column, idColumn, repeat },
    personas: hint('personas'),
  };
}
