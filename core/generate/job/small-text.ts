import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';
import { readText } from '../../storage/text/text-stream.ts';

const MAX_BYTES = 200e6;

/** The whole text of a file that people write by hand: a job, a list of ids or tool definitions. */
export async function readSmallText(path: string): Promise<string> {
  const { size } = await stat(path);
  if (size > MAX_BYTES) throw new InputError(`it is over the limit of ${formatBytes(MAX_BYTES)}`);
  return text(readText({ path, label: path, bytes: size, gzipped: false }, {}));
}
