import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { hasCode, InputError, messageOf } from '../../errors.ts';

export interface HubSettings {
  /** With no slash at the end. */
  endpoint: string;
  token?: string;
  /** The folder that Python's `huggingface_hub` uses too. */
  cache: string;
  offline: boolean;
}

/** Reads the environment as the Hub's Python client does. */
export function hubSettings(env: NodeJS.ProcessEnv = process.env): HubSettings {
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const endpoint = (env.HF_ENDPOINT?.trim() || 'https://huggingface.co').replace(/\/+$/, '');
  if (!/^https?:\/\//i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new InputError('HF_ENDPOINT is not a URL. Set it to one like https://huggingface.co, or unset it.');
  }
  const token = env.HF_TOKEN?.trim() || readToken(expand(env.HF_TOKEN_PATH || join(home, 'token')));
  // An HTTP client would refuse such a header with a message that quotes it.
  if (token && !/^[!-~]+$/.test(token)) {
    throw new InputError('The Hugging Face token holds a space or an odd character. Set HF_TOKEN to the token alone.');
  }
  return {
    endpoint,
    token,
    cache: expand(env.HF_HUB_CACHE || join(home, 'hub')),
    offline: /^(1|on|yes|true)$/i.test(env.HF_HUB_OFFLINE ?? ''),
  };
}

function expand(path: string): string {
  return resolve(path.replace(/^~(?=$|\/)/, () => homedir()));
}

function readToken(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim() || undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT') || hasCode(error, 'ENOTDIR')) return undefined;
    throw new InputError(`Cannot read the Hugging Face token file: ${messageOf(error)}. Set HF_TOKEN instead.`);
  }
}
