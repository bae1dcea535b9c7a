import { dirname, resolve } from 'node:path';
import { isPair, isScalar, parseDocument, visit } from 'yaml';
import { InputError, messageOf } from '../../errors.ts';
import { parseJob, type Job } from './schema.ts';
import { readSmallText } from './small-text.ts';

/** Reads a YAML or JSON job. Its paths are relative to `base`. */
export async function readJobFile(path: string): Promise<{ job: Job; base: string }> {
  let written: unknown;
  try {
    written = parseAsTyped(withoutPasteMarks(await readSmallText(path)));
  } catch (error) {
    throw new InputError(
      `Cannot read the job ${path}: ${messageOf(error).trim()}\nCorrect it, or write a new one with "colloquy init".`,
    );
  }
  return { job: parseJob(written), base: dirname(resolve(path)) };
}

/** A job that was copied from a web page or a chat can have a code fence around it, and no-break spaces around its keys. */
function withoutPasteMarks(text: string): string {
  const unfenced = /^\s*```\w*(\n[^]*\n)```\s*$/.exec(text)?.[1] ?? text;
  return unfenced.replace(/^[ \u00a0-]*(?:[\w"]+:[ \u00a0]*)?/gm, (start) => start.replaceAll('\u00a0', ' '));
}

/**
 * YAML would turn the id 0103 into 103, and the model 3.10 into 3.1. So values stay text as typed, and the job's schema
 * decides which are numbers. Only a role's `body` keeps YAML's own types, because it is sent on as it is.
 */
function parseAsTyped(yaml: string): unknown {
  const document = parseDocument(yaml);
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    Scalar(_, node, ancestors) {
      const isInBody = ancestors.some((above) => isPair(above) && isScalar(above.key) && above.key.value === 'body');
      if (!isInBody && node.value !== null && node.source !== undefined) node.value = node.source;
    },
  });
  return document.toJS();
}
