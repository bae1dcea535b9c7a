import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../../errors.ts';
import { sourcePath } from '../../generate/release/prompt-origins.ts';
import { readRun } from '../../generate/run/run-record.ts';
import { followLinks } from '../../storage/folder/file-access.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Destination } from './destination.ts';
import { openGenerated } from './open-generated.ts';
import { openCombined, type OpenedInput, type OpenOptions } from './parts.ts';
import type { ExportOptions } from './request.ts';
import { systemFileOf } from './rewrite-messages.ts';

export interface Input {
  kind: 'generate' | 'combine' | 'file';
  path: string;
}

/** Says what each path is. A path that is given twice, perhaps through a link, counts once. */
export async function findInputs(paths: readonly string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const path of new Set(paths.map((given) => followLinks(resolve(given))))) {
    if (!existsSync(path)) throw new InputError(`${path} does not exist. Give an output folder or a chat file.`);
    inputs.push({ path, kind: statSync(path).isFile() ? 'file' : (await new OutputFolder(path).open()).kind });
  }
  return inputs;
}

export async function openInputs(inputs: readonly Input[], options: OpenOptions): Promise<OpenedInput> {
  const opened: OpenedInput[] = [];
  for (const { kind, path } of inputs) {
    // The readers of users' files take a while to load, so they are loaded only when needed.
    if (kind === 'file') opened.push(await (await import('./open-chat-file.ts')).openChatFile(path, options));
    else if (kind === 'combine') opened.push(await openCombined(new OutputFolder(path)));
    else opened.push(await openGenerated(new OutputFolder(path), options));
  }
  return {
    parts: opened.flatMap(({ parts }) => parts),
    missing: opened.flatMap(({ missing }) => missing),
    warnings: opened.flatMap(({ warnings }) => warnings),
  };
}

/** Refuses to write over a file that the export reads, or that a folder was generated from. */
export async function refuseToReplaceInput(
  { path, holdoutPath }: Destination,
  inputs: readonly Input[],
  options: ExportOptions,
): Promise<void> {
  const targets = (options.holdout > 0 ? [path, holdoutPath] : [path]).map(followLinks);
  function protect(file: string | undefined, purpose: string): void {
    if (file === undefined || !targets.includes(followLinks(resolve(file)))) return;
    throw new InputError(`${resolve(file)} holds ${purpose}. Give --out another name.`);
  }
  protect(systemFileOf(options.system), 'the system prompt');
  for (const file of options.decontaminate) protect(file, 'evaluation prompts');
  for (const input of inputs) {
    protect(input.path, 'chats that this export reads');
    const folder = new OutputFolder(input.path);
    const run = input.kind === 'generate' ? await readRun(folder) : undefined;
    for (const name of ['prompts', 'personas'] as const) {
      protect(run && sourcePath(folder, run.job, name), `the ${name} of ${folder.path}`);
    }
  }
}
